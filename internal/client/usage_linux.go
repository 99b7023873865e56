package client

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of the times in /proc, on every architecture that Go has.
const clockTick = 10 * time.Millisecond

// usageOf reads /proc. What cannot be read is left at zero.
func usageOf(pid int) (u usage) {
	dir := "/proc/" + strconv.Itoa(pid)
	_, u.cpu = readStat(dir + "/stat")
	threads, _ := filepath.Glob(dir + "/task/*/stat")
	for _, thread := range threads {
		state, _ := readStat(thread)
		u.runnable = u.runnable || state == "R"
		u.stopped = u.stopped || state == "T"
	}
	return u
}

func readStat(path string) (state string, cpu time.Duration) {
	const userTime, systemTime = 11, 12
	text, _ := os.ReadFile(path)
	// The fields follow the command's name, which may hold anything.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) <= systemTime {
		return "", 0
	}
	user, _ := strconv.ParseInt(fields[userTime], 10, 64)
	system, _ := strconv.ParseInt(fields[systemTime], 10, 64)
	return fields[0], time.Duration(user+system) * clockTick
}
