package host_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tenon-runtime/tenon/internal/shm"
)

// Offsets in a ring, as docs/protocol.md gives them.
const ringSubmitted, ringCompleted, ringFailed, ringMessageLength = 0, 64, 68, 448

func init() {
	// Each of these changes its ring and then never answers.
	for name, change := range map[string]func(ring []byte){
		"garbage":  func(ring []byte) { copy(ring, bytes.Repeat([]byte{0xFF}, len(ring))) },
		"zeros":    func(ring []byte) { clear(ring) },
		"overshot": func(ring []byte) { ring[ringCompleted] = ring[ringSubmitted] + 5 },
		"rant": func(ring []byte) {
			copy(ring[ringMessageLength+4:], "\x1b[2Jrant\xff")
			binary.LittleEndian.PutUint32(ring[ringMessageLength:], 1<<31)
			ring[ringFailed], ring[ringCompleted] = 1, ring[ringSubmitted] // and it rings no bell
		},
	} {
		faults[name] = func(d *faultyDevice, _ func()) error {
			for _, memory := range d.segments.Range {
				if ring := memory.([]byte); len(ring) == shm.RingSize && ring[ringSubmitted] != ring[ringCompleted] {
					change(ring)
				}
			}
			select {}
		}
	}
	faults["tamper"] = func(*faultyDevice, func()) error { return tamper() }
}

func TestTheHostSurvivesASpoiledRing(t *testing.T) {
	run, wait := sideBySide(t)
	defer wait()
	for _, fault := range []string{"garbage", "zeros", "overshot"} {
		run(fault, func(t *testing.T) {
			r := newFaultRig(t)
			m := r.load()
			r.arm("run", fault)
			r.wantAnswer(m)
			r.wantRestarts(1, "a job made no progress")
		})
	}
	run("rant", func(t *testing.T) {
		r := newFaultRig(t)
		m := r.load()
		r.arm("run", "rant")
		err := spread(t, m, 1)
		wantError(t, err, "\uFFFD[2Jrant\uFFFD")
		if err != nil && len(err.Error()) > 4*shm.RingSize {
			t.Errorf("the error has %d bytes", len(err.Error()))
		}
		r.wantAnswer(m)
	})
}

// tamper tries to change each segment that this process was sent. Its error lists
// what it managed, and how many sealed segments it met.
func tamper() error {
	var managed []string
	try := func(what string, err error) {
		if err == nil {
			managed = append(managed, what)
		}
	}
	sealed := 0
	for _, path := range must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(path); !strings.HasPrefix(target, "/memfd:tenon") {
			continue
		}
		file := must(os.OpenFile(path, os.O_RDWR, 0))
		defer file.Close()
		fd, size := int(file.Fd()), must(file.Stat()).Size()
		try("shrink", file.Truncate(size-1))
		try("grow", file.Truncate(size+1))
		_, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_FUTURE_WRITE)
		try("seal", err)
		if must(unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0))&unix.F_SEAL_WRITE == 0 {
			continue
		}
		sealed++
		_, err = file.WriteAt([]byte{1, 2, 3, 4}, 0)
		try("write", err)
		_, err = unix.Mmap(fd, 0, int(size), unix.PROT_WRITE, unix.MAP_SHARED)
		try("map", err)
		try("punch", unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size))
	}
	if sealed == 0 {
		return errors.New("met no weights")
	}
	return fmt.Errorf("managed %q", managed)
}

func TestAPluginCanNeitherResizeASegmentNorWriteToWeights(t *testing.T) {
	if portable {
		t.Skip("without seals, this is up to the real OS")
	}
	r := newFaultRig(t)
	m := r.load()
	r.arm("run", "tamper")
	wantError(t, spread(t, m, 1), "managed []")
	r.wantAnswer(m)
}
