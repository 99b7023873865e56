//go:build unix

package shm

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// Link carries segments to another process, each with a message that is not empty.
// Here it is a socket.
type Link struct{ *net.UnixConn }

// linkDescriptor is where a child finds its end: the first of the extra files.
const linkDescriptor = 3

// NewLink returns a link to the process that cmd will start, and the end that cmd
// inherits, which the caller closes after the start. cmd must have no other extra files yet.
func NewLink(cmd *exec.Cmd) (Link, io.Closer, error) {
	fds, err := socketPair()
	if err != nil {
		return Link{}, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "segment socket")
	ours, err := linkOn(uintptr(fds[0]))
	if err != nil {
		theirs.Close()
		return Link{}, nil, err
	}
	cmd.ExtraFiles = []*os.File{theirs}
	return ours, theirs, nil
}

// InheritedLink returns the child's end of a [NewLink].
func InheritedLink() (Link, error) { return linkOn(linkDescriptor) }

func linkOn(fd uintptr) (Link, error) {
	file := os.NewFile(fd, "segment socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return Link{}, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return Link{}, errors.New("not a Unix socket")
	}
	return Link{socket}, nil
}

// Send passes a segment.
func (l Link) Send(message []byte, s *Segment) error {
	var fds []int
	for _, file := range s.parcel() {
		fds = append(fds, int(file.Fd()))
	}
	n, _, err := l.WriteMsgUnix(message, unix.UnixRights(fds...), nil)
	if err == nil && n < len(message) { // a stream may take only a part
		_, err = l.Write(message[n:])
	}
	return err
}

// Receive reads what Send sent, and returns the length of the message and the parcel,
// which is empty if this process is out of descriptors. It fails once the sender has gone.
func (l Link) Receive(message []byte) (int, Parcel, error) {
	control := make([]byte, unix.CmsgSpace(4*maxParcel))
	n, controlLen, _, _, err := l.ReadMsgUnix(message, control)
	if err != nil {
		return 0, nil, err
	}
	if n == 0 {
		return 0, nil, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLen])
	if err != nil || len(messages) == 0 {
		return n, nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	var parcel Parcel
	for _, fd := range fds {
		parcel = append(parcel, os.NewFile(uintptr(fd), "shared memory"))
	}
	return n, parcel, err
}
