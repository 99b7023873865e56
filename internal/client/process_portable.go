//go:build darwin || (linux && tenon_portable)

package client

import "syscall"

// childAttributes keeps Ctrl-C from ending the child under a host that wants to finish
// its work. When the host dies, the end of its link ends the child. One that is stopped
// gets SIGHUP, since its process group is then an orphan.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
