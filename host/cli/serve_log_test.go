package cli

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestALogThatNobodyReadsDropsAndCounts(t *testing.T) {
	const lines = 5000
	unread, stderr := io.Pipe()
	q := newLogQueue(stderr)
	for range lines {
		fmt.Fprintln(q, "a request")
	}
	go func() {
		q.close()
		<-q.flushed
		stderr.Close()
	}()
	log := string(must(io.ReadAll(unread)))
	dropped := 0
	for _, match := range regexp.MustCompile(`dropped" count=(\d+)`).FindAllStringSubmatch(log, -1) {
		dropped += must(strconv.Atoi(match[1]))
	}
	if written := strings.Count(log, "a request\n"); dropped == 0 || written+dropped != lines {
		t.Errorf("%d lines were written and %d dropped, of %d", written, dropped, lines)
	}
}
