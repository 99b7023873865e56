package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
	"sync"
)

// This file reads the segments of a JPEG file, as ITU-T T.81 defines them. Package
// image/jpeg cannot serve: it keeps the coefficients to itself, and rounds its own way.

// The markers that matter.
const (
	baselineFrame    = 0xC0
	extendedFrame    = 0xC1
	progressiveFrame = 0xC2
	huffmanTables    = 0xC4
	lastFrameKind    = 0xCF
	firstRestart     = 0xD0
	endOfImage       = 0xD9
	startOfScan      = 0xDA
	quantizers       = 0xDB
	restartInterval  = 0xDD
	jfifHeader       = 0xE0
	metadataHeader   = 0xE1
	adobeHeader      = 0xEE
)

// block is the coefficients of 8×8 samples, in zigzag order.
type block [64]int16

// component is one channel of a JPEG file.
type component struct {
	plane
	id, table byte
	// Each unit of the picture has wide × tall of its blocks.
	wide, tall int
	// blocks fill whole units, and a row of them is stride samples long.
	blocks []block
	// steps are what its table held at its first scan.
	steps *[64]int32
}

type jpegFile struct {
	bitReader
	poll func()

	width, height, unitsAcross, unitsDown int
	components                            []component
	progressive                           bool

	steps    [4]*[64]int32
	dc, ac   [4]*huffman
	interval int
	scans    int

	jfif bool
	// adobe is the transform that Adobe's header names, or −1.
	adobe int
}

func decodeJPEG(data []byte, poll func()) (*Picture, error) {
	usual := usualFile()
	f := &jpegFile{bitReader: bitReader{data: data}, poll: poll, adobe: -1, dc: usual.dc, ac: usual.ac}
	f.readSegments()
	if f.err != nil {
		return nil, f.err
	}
	if f.components == nil || slices.ContainsFunc(f.components, func(c component) bool { return c.steps == nil }) {
		return nil, errors.New("a channel has no data")
	}
	return f.paint(), nil
}

// usualFile has the Huffman tables of the standard's annex K, which package image/jpeg
// writes. The frames of webcams and Motion JPEG use them without defining them.
var usualFile = sync.OnceValue(func() *jpegFile {
	var file bytes.Buffer
	err := jpeg.Encode(&file, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil)
	f := &jpegFile{bitReader: bitReader{data: file.Bytes(), err: err}, poll: func() {}}
	f.readSegments()
	return f
})

func (f *jpegFile) readSegments() {
	for marker, body := f.nextSegment(); f.err == nil && marker != endOfImage; marker, body = f.nextSegment() {
		f.fail(f.segment(marker, body))
	}
}

// nextSegment skips to the next marker, and returns it with what it heads.
func (r *bitReader) nextSegment() (marker byte, body []byte) {
	switch marker = r.marker(); {
	case marker >= firstRestart && marker <= endOfImage: // these stand alone
	case len(r.data) < 2 || len(r.data) < word(r.data):
		r.fail(errTruncated)
	default:
		size := max(word(r.data), 2)
		body, r.data = r.data[2:size], r.data[size:]
	}
	return marker, body
}

func word(data []byte) int { return int(binary.BigEndian.Uint16(data)) }

func nibbles(b byte) (high, low int) { return int(b >> 4), int(b & 15) }

func malformed(what string) error { return fmt.Errorf("%s is malformed", what) }

func (f *jpegFile) segment(marker byte, body []byte) error {
	switch {
	case marker == baselineFrame || marker == extendedFrame || marker == progressiveFrame:
		f.progressive = marker == progressiveFrame
		return f.readFrame(body)
	case marker == huffmanTables:
		return f.readCodes(body)
	case marker > progressiveFrame && marker <= lastFrameKind:
		return unsupported("lossless, hierarchical or arithmetic coding")
	case marker == quantizers:
		return f.readSteps(body)
	case marker == startOfScan:
		return f.readScan(body)
	case marker == restartInterval:
		if len(body) != 2 {
			return malformed("the restart interval")
		}
		f.interval = word(body)
	case marker == jfifHeader && bytes.HasPrefix(body, []byte("JFIF\x00")):
		f.jfif = true
	case marker == adobeHeader && bytes.HasPrefix(body, []byte("Adobe")) && len(body) >= 12:
		f.adobe = int(body[11])
	}
	return nil
}

func (f *jpegFile) readFrame(body []byte) error {
	if f.components != nil || len(body) < 6 || len(body) != 6+3*int(body[5]) || word(body[1:]) == 0 || word(body[3:]) == 0 {
		return malformed("the frame header")
	}
	if bits, count := body[0], body[5]; bits != 8 || count != 1 && count != 3 && count != 4 {
		return unsupported(fmt.Sprintf("%d channels of %d bits", count, bits))
	}
	f.height, f.width = word(body[1:]), word(body[3:])
	if err := checkSize(f.width, f.height); err != nil {
		return err
	}
	if f.width*f.height/64 > 8*len(f.data) { // a block takes a bit at least
		return errTruncated
	}
	widest, tallest := 1, 1
	for entry := range slices.Chunk(body[6:], 3) {
		c := component{id: entry[0], table: entry[2]}
		if c.wide, c.tall = nibbles(entry[1]); min(c.wide, c.tall) < 1 || max(c.wide, c.tall) > 4 || c.table > 3 {
			return malformed("the frame header")
		}
		f.components, widest, tallest = append(f.components, c), max(widest, c.wide), max(tallest, c.tall)
	}
	f.unitsAcross, f.unitsDown = ceilDiv(f.width, 8*widest), ceilDiv(f.height, 8*tallest)
	for i := range f.components {
		c := &f.components[i]
		if widest%c.wide != 0 || tallest%c.tall != 0 {
			return unsupported("samples that cover a fraction of a pixel")
		}
		c.across, c.down, c.stride = widest/c.wide, tallest/c.tall, 8*c.wide*f.unitsAcross
		c.width, c.height = ceilDiv(f.width, c.across), ceilDiv(f.height, c.down)
		c.blocks = make([]block, f.unitsAcross*c.wide*f.unitsDown*c.tall)
	}
	return nil
}

func (f *jpegFile) readSteps(body []byte) error {
	for len(body) > 0 {
		wide, table := nibbles(body[0])
		size := 1 + 64*(1+wide)
		if wide > 1 || table > 3 || len(body) < size {
			return malformed("a quantisation table")
		}
		steps := new([64]int32)
		for i, b := range body[1:size] {
			steps[i>>wide] = steps[i>>wide]<<8 | int32(b)
		}
		f.steps[table], body = steps, body[size:]
	}
	return nil
}

func (f *jpegFile) readCodes(body []byte) error {
	for len(body) > 0 {
		class, table := nibbles(body[0])
		codes, rest := readHuffman(body[1:])
		switch {
		case codes == nil || class > 1 || table > 3:
			return malformed("a Huffman table")
		case class == 0:
			f.dc[table] = codes
		default:
			f.ac[table] = codes
		}
		body = rest
	}
	return nil
}
