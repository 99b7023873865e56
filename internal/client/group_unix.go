//go:build unix

package client

import (
	"os/exec"
	"syscall"
)

// group is a child and whatever it starts. A wrapper script's own child is the real
// device, and must not go on writing to shared memory.
type group struct{ leader int }

func (g *group) start(cmd *exec.Cmd) error {
	err := cmd.Start()
	if err == nil {
		g.leader = cmd.Process.Pid
	}
	return err
}

func (g *group) kill() { _ = syscall.Kill(-g.leader, syscall.SIGKILL) } // there may be nothing left

// close ends what is left once the child has been reaped.
func (g *group) close() { g.kill() }
