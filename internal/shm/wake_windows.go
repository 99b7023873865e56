package shm

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/windows"
)

// A ring has two events that reset themselves: the device's, and then the host's.
const deviceWakers = 2

type waker struct{ own, other windows.Handle }

func newWakers() (events Parcel, err error) {
	for range deviceWakers {
		event, err := windows.CreateEvent(nil, 0, 0, nil)
		if err != nil {
			events.Close()
			return nil, os.NewSyscallError("CreateEvent", err)
		}
		events = append(events, fileOf(event))
	}
	return events, nil
}

func deviceWaker(events Parcel) waker { return waker{handleOf(events[0]), handleOf(events[1])} }
func hostWaker(events Parcel) waker   { return waker{handleOf(events[1]), handleOf(events[0])} }

// sleep need not look at the word, since an event stays set until it is waited for.
// None of these can fail while the handles are open.
func (w waker) sleep(*atomic.Uint32, uint32, bool) {
	_, _ = windows.WaitForSingleObject(w.own, windows.INFINITE)
}

func (w waker) wake(*atomic.Uint32)      { _ = windows.SetEvent(w.other) }
func (w waker) interrupt(*atomic.Uint32) { _ = windows.SetEvent(w.own) }

var switchToThread = windows.NewLazySystemDLL("kernel32.dll").NewProc("SwitchToThread")

// yield lets the other side run if it is waiting for this very core.
func yield() { _, _, _ = switchToThread.Call() }
