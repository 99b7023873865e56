package shm

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Link carries segments to another process, each with a message whose length the
// receiver knows. Here it is a pipe. The sender duplicates a parcel's handles into the
// receiver, and writes their values after the message.
type Link struct {
	*os.File
	receiver *exec.Cmd
}

// handles is a parcel in the pipe. Those that it does not use are zero.
type handles [maxParcel]uint64

// linkVariable has the value of the handle that a child inherits.
const linkVariable = "TENON_SEGMENT_PIPE"

// NewLink returns a link to the process that cmd will start, and the end that cmd
// inherits, which the caller closes after the start.
func NewLink(cmd *exec.Cmd) (Link, io.Closer, error) {
	var theirs, ours windows.Handle
	if err := windows.CreatePipe(&theirs, &ours, nil, 0); err != nil {
		return Link{}, nil, os.NewSyscallError("CreatePipe", err)
	}
	ends := Parcel{fileOf(ours), fileOf(theirs)}
	if err := windows.SetHandleInformation(theirs, windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
		ends.Close()
		return Link{}, nil, os.NewSyscallError("SetHandleInformation", err)
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.AdditionalInheritedHandles = []syscall.Handle{syscall.Handle(theirs)}
	cmd.Env = append(slices.Clip(cmd.Env), fmt.Sprintf("%s=%d", linkVariable, theirs))
	return Link{ends[0], cmd}, ends[1], nil
}

// InheritedLink returns the child's end of a [NewLink].
func InheritedLink() (Link, error) {
	pipe, err := strconv.ParseUint(os.Getenv(linkVariable), 10, 32)
	if err == nil {
		err = windows.SetHandleInformation(windows.Handle(pipe), windows.HANDLE_FLAG_INHERIT, 0)
	}
	if err != nil {
		return Link{}, fmt.Errorf("%s: %w", linkVariable, err)
	}
	return Link{File: fileOf(windows.Handle(pipe))}, nil
}

// Send passes a segment. If it fails, the receiver may hold handles that it does not
// know of, and must be ended.
func (l Link) Send(message []byte, s *Segment) (err error) {
	var copies handles
	for i, file := range s.parcel() {
		var copied windows.Handle
		gone := l.receiver.Process.WithHandle(func(receiver uintptr) {
			copied, err = duplicate(windows.CurrentProcess(), handleOf(file), windows.Handle(receiver))
		})
		if err := cmp.Or(gone, err); err != nil {
			return err
		}
		copies[i] = uint64(copied)
	}
	packet, _ := binary.Append(slices.Clip(message), binary.LittleEndian, copies) // its size is fixed
	_, err = l.Write(packet)
	return err
}

// Receive fills message with what Send sent, and returns its length and the parcel.
// It fails once the sender has gone.
func (l Link) Receive(message []byte) (int, Parcel, error) {
	var received handles
	n, err := io.ReadFull(l, message)
	if err == nil {
		err = binary.Read(l, binary.LittleEndian, &received)
	}
	var parcel Parcel
	for _, h := range received {
		if h != 0 {
			parcel = append(parcel, fileOf(windows.Handle(h)))
		}
	}
	return n, parcel, err
}
