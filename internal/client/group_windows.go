package client

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// childAttributes keeps Ctrl-C from ending the child under a host that wants to finish
// its work, and keeps a host that has no console from opening one.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// group is a job object with a child and whatever it starts. They all die when its
// handle closes, as it does when the host dies.
type group struct {
	job   windows.Handle
	close func()
}

// start leaves a moment before the child joins the job. Should the host die just then,
// the end of its link ends the child.
func (g *group) start(cmd *exec.Cmd) (err error) {
	if g.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return fmt.Errorf("creating a job object: %w", err)
	}
	g.close = sync.OnceFunc(func() { windows.CloseHandle(g.job) })
	if err = cmd.Start(); err == nil {
		if err = g.confine(cmd); err != nil {
			_ = cmd.Process.Kill() // it may have ended by itself
			err = fmt.Errorf("putting %s in a job object: %w (%w)", cmd.Path, err, cmd.Wait())
		}
	}
	if err != nil {
		g.close()
	}
	return err
}

func (g *group) confine(cmd *exec.Cmd) error {
	var pin runtime.Pinner // the call below takes a bare address
	defer pin.Unpin()
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	pin.Pin(limits)
	// A crash must end the process, and not wait in a dialog.
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err != nil {
		return err
	}
	gone := cmd.Process.WithHandle(func(child uintptr) { err = windows.AssignProcessToJobObject(g.job, windows.Handle(child)) })
	return cmp.Or(gone, err)
}

func (g *group) kill() { g.close() }
