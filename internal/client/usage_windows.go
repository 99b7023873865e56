package client

import (
	"time"

	"golang.org/x/sys/windows"
)

// usageOf knows only the CPU time: Windows does not document the states of threads.
func usageOf(pid int) usage {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return usage{}
	}
	defer windows.CloseHandle(process)
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return usage{}
	}
	span := func(t windows.Filetime) time.Duration {
		return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100
	}
	return usage{cpu: span(kernel) + span(user)}
}
