package opcall

import "encoding/binary"

const (
	// LogSize is how much an op can log in one call.
	LogSize = 16 << 10

	lengthSize  = 4
	messageFrom = lengthSize + LogSize
)

// Mailbox is shared memory that holds the op's log and then one message. The log is
// apart from the reply, so that the host has it even if the op never returns.
type Mailbox []byte

// Put writes a message. If the mailbox is too small, it returns the size to try.
func (b Mailbox) Put(m *Message) (need int) {
	if need = messageFrom + len(m.appendTo(b[messageFrom:messageFrom:len(b)])); need > len(b) {
		return need
	}
	return 0
}

// Get reads the message into m.
func (b Mailbox) Get(m *Message) error { return m.decode(b[messageFrom:]) }

// Log is what the op has logged since [Mailbox.ClearLog].
func (b Mailbox) Log() []byte {
	return b[lengthSize:][:min(binary.LittleEndian.Uint32(b), LogSize)]
}

// ClearLog empties the log.
func (b Mailbox) ClearLog() { binary.LittleEndian.PutUint32(b, 0) }

// AppendLog adds to the log as much of text as fits.
func (b Mailbox) AppendLog(text []byte) {
	used := len(b.Log())
	binary.LittleEndian.PutUint32(b, uint32(used+copy(b[lengthSize+used:messageFrom], text)))
}
