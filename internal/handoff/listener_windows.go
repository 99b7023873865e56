package handoff

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/windows"
)

type listener = *pipeListener

// pipeListener serves a named pipe, of which each connection takes an instance.
type pipeListener struct {
	address string
	first   windows.Handle
	// news is an event that is set by a connection, and by close.
	news   *os.File
	closed atomic.Bool
}

func listen(address string) (listener, error) {
	news, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateEvent", err)
	}
	l := &pipeListener{address: address, news: os.NewFile(uintptr(news), "event")}
	if l.first, err = l.instance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE); err != nil {
		l.news.Close()
		return nil, os.NewSyscallError("CreateNamedPipe", err)
	}
	return l, nil
}

func (l *pipeListener) instance(flags uint32) (windows.Handle, error) {
	const buffer = 2 * MaxNote
	return windows.CreateNamedPipe(pipeName(l.address), flags|windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_TYPE_MESSAGE|windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, nil)
}

func (l *pipeListener) serve(answer func(conn)) {
	defer l.news.Close()
	pipe := l.first
	for l.await(pipe) {
		// The next instance comes first, since the name goes with the last one.
		next, err := l.instance(0)
		for ; err != nil; next, err = l.instance(0) { // out of memory, for now
			time.Sleep(10 * time.Millisecond)
		}
		go answer(connOn(pipe))
		pipe = next
	}
	windows.CloseHandle(pipe)
}

// await waits for a taker to connect to an instance, and reports whether the listener
// is still open. If the connection has failed, reading from it will too.
func (l *pipeListener) await(pipe windows.Handle) bool {
	pending := &windows.Overlapped{HEvent: windows.Handle(l.news.Fd())}
	var pin runtime.Pinner
	pin.Pin(pending)
	defer pin.Unpin()
	if errors.Is(windows.ConnectNamedPipe(pipe, pending), windows.ERROR_IO_PENDING) {
		if !l.closed.Load() { // connecting has reset the event
			_, _ = windows.WaitForSingleObject(pending.HEvent, windows.INFINITE)
		}
		var n uint32
		for errors.Is(windows.GetOverlappedResult(pipe, pending, &n, false), windows.ERROR_IO_INCOMPLETE) {
			_ = windows.CancelIoEx(pipe, pending)
			time.Sleep(time.Millisecond)
		}
	}
	return !l.closed.Load()
}

func (l *pipeListener) close() {
	l.closed.Store(true)
	if event, err := l.news.SyscallConn(); err == nil { // which fails safely once serve has ended
		_ = event.Control(func(h uintptr) { _ = windows.SetEvent(windows.Handle(h)) })
	}
}
