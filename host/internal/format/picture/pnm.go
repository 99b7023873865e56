package picture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
)

const spaces = " \t\n\v\f\r"

// pnmReader reads the numbers of a Netpbm file. It keeps the first error.
type pnmReader struct {
	data []byte
	err  error
}

// decodePNM reads P1, P2 and P3, which are bits, greys and colours as text, and P4, P5
// and P6, which are the same in binary.
func decodePNM(data []byte, poll func()) (*Picture, error) {
	r, kind := &pnmReader{data: data[2:]}, data[1]
	width, height, white := r.number(), r.number(), 1
	if kind != '1' && kind != '4' {
		white = r.number()
	}
	switch err := cmp.Or(r.err, checkSize(width, height)); {
	case err != nil:
		return nil, err
	case white < 1 || white > math.MaxUint16:
		return nil, fmt.Errorf("its greatest value is %d", white)
	case width*height > 8*len(r.data):
		return nil, errTruncated
	}
	if kind >= '4' {
		r.endHeader(binarySize(kind, width, height, white))
	}
	var bits int
	sample := func(x int) int {
		switch {
		case kind == '1':
			return 1 ^ r.digit() // bits need no space between them
		case kind == '4':
			if x%8 == 0 {
				bits = r.next()
			}
			return 1 ^ bits>>(7-x%8)&1
		case kind < '4':
			return r.number()
		case white > math.MaxUint8:
			return r.next()<<8 | r.next()
		}
		return r.next()
	}
	p := paint(width, height, poll, func(rgb []byte, _ int) {
		for i := range rgb {
			if i%3 > 0 && kind != '3' && kind != '6' {
				rgb[i] = rgb[i-1]
				continue
			}
			level := sample(i / 3)
			if level > white && r.err == nil {
				r.err = fmt.Errorf("a sample is above its greatest value, %d", white)
			}
			rgb[i] = byte(math.RoundToEven(float64(min(level, white)) / float64(white) * 255))
		}
	})
	return p, r.err
}

// binarySize is how many bytes the samples of P4, P5 or P6 take.
func binarySize(kind byte, width, height, white int) int {
	if kind == '4' {
		return ceilDiv(width, 8) * height
	}
	size := width * height
	if kind == '6' {
		size *= 3
	}
	if white > math.MaxUint8 {
		size *= 2
	}
	return size
}

// endHeader skips any comment and the one space before samples of the given size. Files
// from Windows have CR LF for that space, and only the size tells the LF from a sample.
func (r *pnmReader) endHeader(size int) {
	r.skipComment()
	if len(r.data) == 2+size && bytes.HasPrefix(r.data, []byte("\r\n")) {
		r.next()
	}
	if c := byte(r.next()); strings.IndexByte(spaces, c) < 0 {
		r.err = cmp.Or(r.err, fmt.Errorf("expected a space after the header, got %q", c))
	}
}

// skipComment stops at the end of the comment's line, if it is at one.
func (r *pnmReader) skipComment() {
	if bytes.HasPrefix(r.data, []byte("#")) {
		r.data = bytes.TrimLeftFunc(r.data, func(c rune) bool { return c != '\n' && c != '\r' })
	}
}

func (r *pnmReader) next() int {
	if len(r.data) == 0 {
		r.err = cmp.Or(r.err, errTruncated)
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return int(b)
}

func (r *pnmReader) atDigit() bool { return len(r.data) > 0 && '0' <= r.data[0] && r.data[0] <= '9' }

// digit skips spaces and comments, and reads one digit.
func (r *pnmReader) digit() int {
	for r.data = bytes.TrimLeft(r.data, spaces); bytes.HasPrefix(r.data, []byte("#")); r.data = bytes.TrimLeft(r.data, spaces) {
		r.skipComment()
	}
	if r.atDigit() {
		return r.next() - '0'
	}
	if c := r.next(); r.err == nil {
		r.err = fmt.Errorf("expected a number, got %q", byte(c))
	}
	return 0
}

func (r *pnmReader) number() int {
	n := r.digit()
	for r.err == nil && r.atDigit() {
		if n = 10*n + r.digit(); n > maxPixels {
			r.err = errors.New("a number is too large")
		}
	}
	return n
}
