package handoff

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/windows"

	"github.com/tenon-runtime/tenon/internal/shm"
)

// A handle cannot travel in a pipe, so the offering process sends its value, and the
// taker copies it out of that process. Neither can then leak a handle in the other.
// The taker sends a byte when it has its copy, and gets one back if the value stood
// for the segment all that time.
const handleSize = 8

// absences are how it shows that the offering process has hung up, or never answers.
var absences = []error{
	io.EOF, io.ErrUnexpectedEOF, windows.ERROR_FILE_NOT_FOUND, windows.ERROR_BROKEN_PIPE,
	windows.ERROR_NO_DATA, windows.ERROR_PIPE_NOT_CONNECTED,
}

type conn struct{ *os.File }

func (c conn) readKey(deadline time.Time) (string, error) {
	key := make([]byte, secretLength)
	if err := c.SetDeadline(deadline); err != nil {
		return "", err
	}
	n, err := io.ReadFull(c, key)
	return string(key[:n]), err
}

func (c conn) send(reply []byte, segment *shm.Segment) error {
	message := append(binary.LittleEndian.AppendUint64(nil, uint64(segment.Handle())), reply...)
	var receipt [1]byte
	_, err := c.exchange(message, receipt[:])
	if err == nil {
		_, err = c.Write(receipt[:])
	}
	return err
}

// exchange writes one message and reads another.
func (c conn) exchange(message, answer []byte) (int, error) {
	if _, err := c.Write(message); err != nil {
		return 0, err
	}
	return c.Read(answer)
}

func (c conn) close() { c.Close() }

// request presents a key, and returns the length of the reply and its segment.
func request(ctx context.Context, address, key string, reply []byte) (int, *shm.Segment, error) {
	c, holder, err := dial(ctx, address)
	if err != nil {
		return 0, nil, err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	message := make([]byte, handleSize+len(reply))
	n, err := c.exchange([]byte(key), message)
	if err != nil {
		return 0, nil, err
	}
	if n < handleSize {
		return 0, nil, io.ErrUnexpectedEOF
	}
	segment, failure := fetch(holder, windows.Handle(binary.LittleEndian.Uint64(message)))
	var receipt [1]byte
	if _, err := c.exchange(receipt[:], receipt[:]); err != nil {
		if failure == nil {
			segment.Close()
		}
		return 0, nil, err
	}
	return copy(reply, message[handleSize:n]), segment, failure
}

func fetch(pid uint32, segment windows.Handle) (*shm.Segment, error) {
	holder, err := windows.OpenProcess(windows.PROCESS_DUP_HANDLE, false, pid)
	if err != nil {
		return nil, fmt.Errorf("opening the exporter, which must belong to the same user: %w", err)
	}
	defer windows.CloseHandle(holder)
	return shm.Fetch(holder, segment)
}

// dial connects to a pipe, and returns the ID of the process that serves it.
func dial(ctx context.Context, address string) (c conn, server uint32, err error) {
	// Whoever has taken over the name must not be able to act as this user.
	const flags = windows.FILE_FLAG_OVERLAPPED | windows.SECURITY_SQOS_PRESENT | windows.SECURITY_ANONYMOUS
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		pipe, err := windows.CreateFile(pipeName(address), windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, flags, 0)
		if errors.Is(err, windows.ERROR_PIPE_BUSY) {
			continue
		}
		if err != nil {
			return conn{}, 0, err
		}
		if err := windows.GetNamedPipeServerProcessId(pipe, &server); err != nil {
			windows.CloseHandle(pipe)
			return conn{}, 0, err
		}
		return connOn(pipe), server, nil
	}
	return conn{}, 0, ctx.Err()
}

func connOn(pipe windows.Handle) conn { return conn{os.NewFile(uintptr(pipe), "handoff pipe")} }

func pipeName(address string) *uint16 { return windows.StringToUTF16Ptr(`\\.\pipe\tenon-` + address) }
