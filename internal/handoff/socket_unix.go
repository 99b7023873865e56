//go:build unix

package handoff

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/internal/shm"
)

func socketAddress(address string) *net.UnixAddr {
	return &net.UnixAddr{Net: network, Name: addressPrefix + address}
}

type listener struct{ *net.UnixListener }

func listen(address string) (listener, error) {
	l, err := net.ListenUnix(network, socketAddress(address))
	return listener{l}, err
}

func (l listener) serve(answer func(conn)) {
	for {
		switch c, err := l.AcceptUnix(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, for now
			time.Sleep(10 * time.Millisecond)
		default:
			go answer(conn{c})
		}
	}
}

func (l listener) close() { l.Close() }

type conn struct{ *net.UnixConn }

func (c conn) readKey(deadline time.Time) (string, error) {
	key := make([]byte, secretLength)
	if err := c.SetDeadline(deadline); err != nil {
		return "", err
	}
	n, err := io.ReadFull(c, key)
	return string(key[:n]), err
}

// send can return at once: the kernel holds a descriptor that is on its way.
func (c conn) send(reply []byte, segment *shm.Segment) error {
	return shm.Link{UnixConn: c.UnixConn}.Send(reply, segment)
}

func (c conn) close() { c.Close() }

// request presents a key, and returns the length of the reply and its segment.
func request(ctx context.Context, address, key string, reply []byte) (int, *shm.Segment, error) {
	c, err := net.DialUnix(network, nil, socketAddress(address))
	if err != nil {
		return 0, nil, err
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	if _, err := io.WriteString(c, key); err != nil {
		return 0, nil, err
	}
	n, parcel, err := shm.Link{UnixConn: c}.Receive(reply)
	if err != nil {
		return 0, nil, err
	}
	// A stream may bring the reply in pieces, and then it ends.
	rest, err := io.ReadAll(io.LimitReader(c, int64(len(reply)-n)))
	if err != nil {
		parcel.Close()
		return 0, nil, err
	}
	segment, err := shm.Adopt(parcel)
	return n + copy(reply[n:], rest), segment, err
}

// absences are how it shows that the offering process has hung up, or never answers.
var absences = []error{io.EOF, syscall.ENOENT, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ENOTCONN, syscall.EPIPE}
