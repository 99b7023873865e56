package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/term"
)

// This file is the terminal of a chat. It stays raw while the model answers, so Ctrl-C is a key and no signal.

const (
	ctrlC = 3
	// eraseLine is Ctrl-E and Ctrl-U, which go to the end of the line and erase all before it.
	eraseLine = "\x05\x15"
	// A terminal puts these around what is pasted.
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// pastedBreak stands for a line break while a message is edited, since a real one would send it.
	pastedBreak = "\u2424"
	// maxTypedAhead is how many bytes can wait for the end of an answer.
	maxTypedAhead = 1 << 16
)

var errStopped = errors.New("stopped")

type keyboard struct {
	screen *term.Terminal
	// resize tells the screen its size, which can change at any time.
	resize func()
	typed  chan byte
	done   <-chan struct{}
	// stop is set while Ctrl-C stops something.
	stop atomic.Pointer[context.CancelCauseFunc]
}

func onTerminal(ctx context.Context, out io.Writer, use func(*keyboard) error) error {
	state, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	k := newKeyboard(ctx, os.Stdin, out)
	k.resize = func() {
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
			_ = k.screen.SetSize(width, height) // The console keeps a failure to write.
		}
	}
	k.screen.SetBracketedPasteMode(true)
	err = use(k)
	k.screen.SetBracketedPasteMode(false)
	return errors.Join(err, term.Restore(int(os.Stdin.Fd()), state), ctx.Err())
}

func newKeyboard(ctx context.Context, in io.Reader, out io.Writer) *keyboard {
	k := &keyboard{resize: func() {}, typed: make(chan byte, maxTypedAhead), done: ctx.Done()}
	k.screen = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{k, out}, "> ")
	go k.listen(bufio.NewReader(in))
	return k
}

// listen passes the keys on to the line editor, but for Ctrl-C and pasted line breaks.
func (k *keyboard) listen(in *bufio.Reader) {
	defer close(k.typed)
	for recent, pasting := "", false; ; {
		b, err := in.ReadByte()
		if err != nil {
			return
		}
		key := string([]byte{b})
		recent = recent[max(len(recent)-len(pasteStart)+1, 0):] + key
		switch stop := k.stop.Load(); {
		case recent == pasteStart || recent == pasteEnd:
			pasting = recent == pasteStart
		case pasting && strings.HasSuffix(recent, "\r\n"):
			key = ""
		case pasting && (b == '\r' || b == '\n'):
			key = pastedBreak
		case b == ctrlC && stop != nil:
			(*stop)(errStopped)
			key = ""
		case b == ctrlC:
			key = eraseLine
		}
		for _, b := range []byte(key) {
			k.typed <- b
		}
	}
}

// Read gives the line editor one byte.
func (k *keyboard) Read(p []byte) (int, error) {
	select {
	case b, ok := <-k.typed:
		if ok {
			return copy(p, []byte{b}), nil
		}
	case <-k.done:
	}
	return 0, io.EOF
}

func (k *keyboard) readMessage() (string, error) {
	k.resize()
	line, err := k.screen.ReadLine()
	return strings.ReplaceAll(line, pastedBreak, "\n"), err
}

// interruptibly calls f with a context that Ctrl-C cancels with errStopped.
func (k *keyboard) interruptibly(ctx context.Context, f func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	k.stop.Store(&stop)
	defer k.stop.Store(nil)
	return f(ctx)
}
