package detokenize

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/segment"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

var byteOf = sync.OnceValue(func() map[rune]byte {
	bytes := map[rune]byte{}
	for b, r := range segment.ByteAlphabet {
		bytes[r] = byte(b)
	}
	return bytes
})

// byteLevel reads each character of a piece as a byte, and holds back a character's first bytes
// until the rest come. Each broken character becomes one U+FFFD.
func byteLevel(next func(string)) sink {
	var held []byte
	add := func(piece string) {
		held = appendBytes(held, piece)
		var text []byte
		for utf8.FullRune(held) {
			r, size := utf8.DecodeRune(held)
			for r == utf8.RuneError && size < len(held) && !utf8.FullRune(held[:size+1]) {
				size++
			}
			text, held = utf8.AppendRune(text, r), held[size:]
		}
		next(string(text))
	}
	return sink{add, func() {
		if len(held) > 0 {
			next("\ufffd")
		}
	}}
}

// appendBytes takes a piece as it is if it has a character outside the alphabet, as added tokens may.
func appendBytes(bytes []byte, piece string) []byte {
	before := len(bytes)
	for _, r := range piece {
		b, ok := byteOf()[r]
		if !ok {
			return append(bytes[:before], piece...)
		}
		bytes = append(bytes, b)
	}
	return bytes
}

// byteFallback joins a run of pieces such as <0xE6>. If the run is not UTF-8, each of its bytes
// becomes U+FFFD, so it is held back until it ends.
func byteFallback(next func(string)) sink {
	var run []byte
	end := func() {
		if !utf8.Valid(run) {
			for range run {
				next("\ufffd")
			}
		} else if len(run) > 0 {
			next(string(run))
		}
		run = run[:0]
	}
	return sink{func(piece string) {
		if b, ok := fallbackByte(piece); ok {
			run = append(run, b)
			return
		}
		end()
		next(piece)
	}, end}
}

func fallbackByte(piece string) (byte, bool) {
	if len(piece) != len("<0x00>") || !strings.HasPrefix(piece, "<0x") || piece[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(piece[3:5], 16, 8)
	return byte(b), err == nil
}

// Speller returns a function that gives the bytes of a piece in the middle of a text. d is made of stages.
func (d Decoder) Speller(stages spec.Stages) func(piece string) []byte {
	has := func(kind string) bool {
		return slices.ContainsFunc(stages, func(s spec.Stage) bool { return s.Type == kind })
	}
	if has("ByteLevel") {
		return func(piece string) []byte { return appendBytes(nil, piece) }
	}
	fallsBack := has("ByteFallback")
	return func(piece string) (text []byte) {
		if b, ok := fallbackByte(piece); ok && fallsBack {
			return []byte{b}
		}
		const before = "\x00"
		add, end := d.Start(func(part string) { text = append(text, part...) })
		add(before)
		add(piece)
		end()
		return bytes.TrimPrefix(text, []byte(before))
	}
}
