package picture

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
)

// pnmReader reads the numbers of a Netpbm file. It keeps the first error.
type pnmReader struct {
	data []byte
	err  error
}

// decodePNM reads P1, P2 and P3, which are bits, greys and colours as text, and P4, P5
// and P6, which are the same in binary.
func decodePNM(data []byte, poll func()) (*Picture, error) {
	r, kind := &pnmReader{data: data[2:]}, data[1]
	const maxDigits = 9
	width, height, white := r.number(maxDigits), r.number(maxDigits), 1
	if kind != '1' && kind != '4' {
		white = r.number(maxDigits)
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
		r.next() // one space ends the header
	}
	var bits int
	sample := func(x int) int {
		switch {
		case kind == '1':
			return 1 ^ r.number(1)
		case kind == '4':
			if x%8 == 0 {
				bits = r.next()
			}
			return 1 ^ bits>>(7-x%8)&1
		case kind < '4':
			return r.number(maxDigits)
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

func (r *pnmReader) next() int {
	if len(r.data) == 0 {
		r.err = cmp.Or(r.err, errTruncated)
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return int(b)
}

// number skips spaces and comments, and reads at most so many digits.
func (r *pnmReader) number(digits int) int {
	const spaces = " \t\n\v\f\r"
	for r.data = bytes.TrimLeft(r.data, spaces); bytes.HasPrefix(r.data, []byte("#")); r.data = bytes.TrimLeft(r.data, spaces) {
		r.data = bytes.TrimLeftFunc(r.data, func(c rune) bool { return c != '\n' && c != '\r' })
	}
	isDigit := func() bool { return len(r.data) > 0 && '0' <= r.data[0] && r.data[0] <= '9' }
	if !isDigit() {
		if c := r.next(); r.err == nil {
			r.err = fmt.Errorf("expected a number, got %q", byte(c))
		}
		return 0
	}
	n := 0
	for ; digits > 0 && isDigit(); digits-- {
		n = 10*n + r.next() - '0'
	}
	return n
}
