//go:build !linux && !windows

package client

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// usageOf asks ps, since macOS documents no other way without cgo. It is called only
// about a process that has been silent for a second.
func usageOf(pid int) usage {
	text, _ := exec.Command("/bin/ps", "-o", "state=", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	var state string
	var minutes, seconds float64
	if _, err := fmt.Sscanf(string(text), "%s %f:%f", &state, &minutes, &seconds); err != nil {
		return usage{}
	}
	cpu := time.Duration((60*minutes + seconds) * float64(time.Second))
	return usage{cpu: cpu, runnable: state[0] == 'R', stopped: state[0] == 'T'}
}
