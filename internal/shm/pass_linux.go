package shm

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// SocketPair returns a socket for [Send], and its other end for a child to inherit.
func SocketPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "segment socket")
	ours, err := Socket(uintptr(fds[0]))
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// Socket takes over the descriptor of one end of a [SocketPair].
func Socket(fd uintptr) (*net.UnixConn, error) {
	file := os.NewFile(fd, "segment socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("not a Unix socket")
	}
	return socket, nil
}

// Send passes a segment, with a message that is not empty, over a packet socket.
func Send(socket *net.UnixConn, message []byte, s *Segment) error {
	_, _, err := socket.WriteMsgUnix(message, unix.UnixRights(int(s.file.Fd())), nil)
	return err
}

// Receive reads what [Send] sent, and returns the length of the message and the
// file to [Adopt]. The file is nil if the message came without one.
func Receive(socket *net.UnixConn, message []byte) (int, *os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, controlLen, _, _, err := socket.ReadMsgUnix(message, control)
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
	if err != nil || len(fds) == 0 {
		return n, nil, err
	}
	for _, extra := range fds[1:] {
		unix.Close(extra)
	}
	return n, os.NewFile(uintptr(fds[0]), "shared memory"), nil
}
