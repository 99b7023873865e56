package handoff

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/tenon-runtime/tenon/internal/shm"
)

// An abstract socket has no file for a crash to leave behind.
func socketAddress(address string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unixpacket", Name: "@tenon-" + address}
}

type listener struct{ *net.UnixListener }

func listen(address string) (listener, error) {
	l, err := net.ListenUnix("unixpacket", socketAddress(address))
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
	n, err := c.Read(key)
	return string(key[:n]), err
}

func (c conn) send(reply []byte, segment *shm.Segment) error {
	return shm.Send(c.UnixConn, reply, segment)
}

func (c conn) close() { c.Close() }

// request presents a key, and returns the length of the reply and its segment.
func request(ctx context.Context, address, key string, reply []byte) (int, *shm.Segment, error) {
	c, err := net.DialUnix("unixpacket", nil, socketAddress(address))
	if err != nil {
		return 0, nil, staleIfGone(err)
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	if _, err := io.WriteString(c, key); err != nil {
		return 0, nil, cmp.Or(context.Cause(ctx), staleIfGone(err))
	}
	n, file, err := shm.Receive(c, reply)
	if err != nil {
		return 0, nil, cmp.Or(context.Cause(ctx), staleIfGone(err))
	}
	if file == nil {
		return 0, nil, errors.New("the tensor's descriptor did not arrive: too many open files?")
	}
	segment, err := shm.Adopt(file)
	return n, segment, err
}

func staleIfGone(err error) error {
	for _, gone := range []error{io.EOF, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, gone) {
			return ErrStale
		}
	}
	return err
}
