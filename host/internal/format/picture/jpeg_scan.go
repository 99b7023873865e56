package picture

import (
	"errors"
	"fmt"
	"slices"
)

// scan is one pass over the blocks of some channels. A sequential file has all of each
// block in one scan. A progressive one spreads bands of coefficients, and their bits,
// over many.
type scan struct {
	*jpegFile
	channels []channel
	// The scan has the coefficients from first to last, without their lowest shift bits.
	// If it refines them, it has only that one bit.
	first, last, shift int
	refines            bool
	// quiet counts the blocks that have no more coefficients to bring in.
	quiet int
}

// channel is a component's part in a scan.
type channel struct {
	*component
	dc, ac *huffman
	// level is the mean of the previous block.
	level int
}

// maxScans bounds the work that a small file can ask for, since a few bytes of a scan
// can pass over every block. Encoders write about ten.
const maxScans = 100

func (f *jpegFile) readScan(body []byte) error {
	f.scans++
	if f.scans > maxScans {
		return fmt.Errorf("it has more than %d scans", maxScans)
	}
	if len(body) < 6 || len(body) != 4+2*int(body[0]) || len(body) > 4+2*len(f.components) {
		return malformed("a scan header")
	}
	s, entries, band := scan{jpegFile: f, last: 63}, body[1:len(body)-3], body[len(body)-3:]
	if f.progressive {
		earlier, shift := nibbles(band[2])
		s.first, s.last, s.shift, s.refines = int(band[0]), int(band[1]), shift, earlier > 0
		if s.first > s.last || s.last > 63 || s.shift > 13 || s.last > 0 && (s.first == 0 || len(entries) > 2) {
			return malformed("a scan header")
		}
	}
	for entry := range slices.Chunk(entries, 2) {
		i := slices.IndexFunc(f.components, func(c component) bool { return c.id == entry[0] })
		dc, ac := nibbles(entry[1])
		if i < 0 || max(dc, ac) > 3 {
			return malformed("a scan header")
		}
		c := channel{component: &f.components[i], dc: f.dc[dc], ac: f.ac[ac]}
		if c.steps == nil {
			c.steps = f.steps[c.table]
		}
		if c.steps == nil || c.dc == nil && s.first == 0 && !s.refines || c.ac == nil && s.last > 0 {
			return errors.New("a scan uses a table that is not defined")
		}
		s.channels = append(s.channels, c)
	}
	s.readUnits()
	return f.err
}

func (s *scan) readUnits() {
	across, down, alone := s.unitsAcross, s.unitsDown, len(s.channels) == 1
	if alone { // its units are single blocks, and only those that show
		across, down = ceilDiv(s.channels[0].width, 8), ceilDiv(s.channels[0].height, 8)
	}
	for unit := 0; unit < across*down && s.err == nil; unit++ {
		x, y := unit%across, unit/across
		if x == 0 {
			s.poll()
		}
		if s.interval > 0 && unit > 0 && unit%s.interval == 0 {
			s.restart(unit/s.interval - 1)
		}
		for i := range s.channels {
			c := &s.channels[i]
			wide, tall := c.wide, c.tall
			if alone {
				wide, tall = 1, 1
			}
			for row := y * tall; row < (y+1)*tall; row++ {
				for column := x * wide; column < (x+1)*wide; column++ {
					s.readBlock(c, &c.blocks[row*c.stride/8+column])
				}
			}
		}
	}
}

func (s *scan) restart(earlier int) {
	if int(s.marker()) != firstRestart+earlier%8 {
		s.fail(errCorrupt)
	}
	s.quiet = 0
	for i := range s.channels {
		s.channels[i].level = 0
	}
}

func (s *scan) readBlock(c *channel, b *block) {
	switch {
	case s.refines && s.first == 0:
		b[0] |= int16(s.bits(1) << s.shift)
	case s.refines:
		s.refineBand(c.ac, b)
	case s.first == 0:
		size := int(s.symbol(c.dc))
		if size > 15 {
			s.fail(errCorrupt)
			return
		}
		c.level += s.signed(size)
		b[0] = int16(c.level << s.shift)
		fallthrough
	default:
		s.readBand(c.ac, b)
	}
}

// readRun reads how many zeros come before a coefficient, and its size. A size of 0 is
// one more zero after 15, and after fewer it sets quiet.
func (s *scan) readRun(codes *huffman) (zeros, size int) {
	if zeros, size = nibbles(s.symbol(codes)); size == 0 && zeros < 15 {
		s.quiet = 1
		if s.progressive {
			s.quiet = 1<<zeros + s.bits(zeros)
		}
	}
	return zeros, size
}

func (s *scan) readBand(codes *huffman, b *block) {
	for k := max(s.first, 1); k <= s.last && s.quiet == 0; k++ {
		zeros, size := s.readRun(codes)
		k += zeros
		if size > 0 {
			s.store(b, k, s.signed(size))
		}
	}
	s.quiet = max(s.quiet-1, 0)
}

func (s *scan) refineBand(codes *huffman, b *block) {
	k := s.first
	for ; k <= s.last && s.quiet == 0; k++ {
		zeros, size := s.readRun(codes)
		if s.quiet > 0 {
			break
		}
		sign := s.signed(min(size, 1))
		k = s.refineUpTo(zeros, b, k)
		if sign != 0 {
			s.store(b, k, sign)
		}
	}
	if s.quiet > 0 {
		s.refineUpTo(len(b), b, k)
		s.quiet--
	}
}

// refineUpTo passes so many zeros from k on, and returns the place of the next. Each
// other coefficient on the way gets one more bit.
func (s *scan) refineUpTo(zeros int, b *block, k int) int {
	for ; k <= s.last && (zeros > 0 || b[k] != 0); k++ {
		switch {
		case b[k] == 0:
			zeros--
		case b[k] > 0:
			b[k] += int16(s.bits(1) << s.shift)
		default:
			b[k] -= int16(s.bits(1) << s.shift)
		}
	}
	return k
}

func (s *scan) store(b *block, k, coefficient int) {
	if k > s.last {
		s.fail(errCorrupt)
		return
	}
	b[k] = int16(coefficient << s.shift)
}
