package shm

import (
	"errors"
	"testing"

	"golang.org/x/sys/windows"
)

func TestASealedHandleCannotGainRights(t *testing.T) {
	s := must(New(1))
	defer s.Close()
	must(0, s.Seal())
	var writable windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, s.Handle(), self, &writable, windows.FILE_MAP_WRITE, false, 0); !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		t.Errorf("asking for a writable copy gave %v", err)
	}
}

func TestOnlyWhatIsAskedForIsCommitted(t *testing.T) {
	s := must(Reserve(1 << 30))
	defer s.Close()
	must(0, s.Commit(commitStep+1))
	if size, whole := measure(addressOf(s.data)); size != 1<<30 || whole {
		t.Errorf("the view has %d bytes; all are committed: %v", size, whole)
	}
}
