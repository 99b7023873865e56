package devicetest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	warmCycles, leakCycles = 8, 64
	// cycleBytes is the size of a cycle's arena, and of its constant.
	cycleBytes = 4 << 20
)

// footprint is what a process holds.
type footprint struct{ descriptors, threads, bytes int }

// checkLeaks makes and frees a stream, an arena, a program and a constant many times. It
// fails if the process has grown by half of what one of them in each cycle would leak.
func (s *session) checkLeaks() (string, error) {
	r, err := s.subject(false)
	if err != nil {
		return "", err
	}
	var before footprint
	for cycle := range warmCycles + leakCycles {
		if cycle == warmCycles {
			if before, err = footprintOf(s.device.PID()); err != nil {
				return "", skipped("it needs Linux's /proc")
			}
		}
		err := s.leakCycle(r(usualSize))
		s.tidy()
		if err != nil {
			return "", err
		}
	}
	// Detaching takes a moment.
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		after, err := footprintOf(s.device.PID())
		descriptors, threads, bytes := after.descriptors-before.descriptors, after.threads-before.threads, after.bytes-before.bytes
		growth := fmt.Sprintf("%+d descriptors, %+d threads and %+d MiB over %d cycles", descriptors, threads, bytes>>20, leakCycles)
		if err != nil || max(descriptors, threads, bytes/cycleBytes) < leakCycles/2 {
			return growth, err
		}
		if time.Now().After(deadline) {
			return "", fmt.Errorf("the process grew by %s of streams and programs that were all freed", growth)
		}
	}
}

func (s *session) leakCycle(e example) error {
	c := s.present(e, plain)
	weights := *c.inputs[len(c.inputs)-1]
	weights.Data, weights.fixed = append(make([]byte, 0, cycleBytes), weights.Data...)[:cycleBytes], true
	c.inputs[len(c.inputs)-1] = &weights
	program, err := s.prepare(job{c})
	if err != nil {
		return err
	}
	stream, err := s.openStream(abi.Normal)
	if err != nil {
		return err
	}
	return s.run(stream, program, s.bind(job{c}, cycleBytes))
}

func footprintOf(pid int) (f footprint, err error) {
	dir := "/proc/" + strconv.Itoa(pid)
	descriptors, err := os.ReadDir(dir + "/fd")
	if err != nil {
		return f, err
	}
	f.descriptors = len(descriptors)
	status, err := os.ReadFile(dir + "/status")
	for line := range strings.Lines(string(status)) {
		// Other lines do not match. VmData counts memory that was never touched, too.
		_, _ = fmt.Sscanf(line, "Threads: %d", &f.threads)
		_, _ = fmt.Sscanf(line, "VmData: %d", &f.bytes)
	}
	f.bytes <<= 10
	return f, err
}
