//go:build !tenon_portable

package client

import "syscall"

// childAttributes has the kernel kill the child with the host, even if the child
// is stopped or still in some package's init. Its own process group keeps Ctrl-C
// from ending it under a host that wants to finish its work.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
