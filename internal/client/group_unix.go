//go:build unix

package client

import "syscall"

// killGroup ends whatever a child has started. A wrapper script's own child is the
// real device, and must not go on writing to shared memory.
func killGroup(pid int) { _ = syscall.Kill(-pid, syscall.SIGKILL) } // there may be nothing left
