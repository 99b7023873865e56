package picture

import (
	"bytes"
	"encoding/binary"
	"slices"

	"golang.org/x/image/tiff"
)

// The tags that package tiff ignores or misreads.
const (
	compressionTag = 259
	photometricTag = 262
	fillOrderTag   = 266
	orientationTag = 274
	samplesTag     = 277
	planarTag      = 284
)

func decodeTIFF(data []byte, poll func()) (*Picture, error) {
	const group3, group4, blackIsZero, lowBitFirst, separatePlanes = 3, 4, 1, 2, 2
	tags := shortTags(data)
	fax := tags[compressionTag] == group3 || tags[compressionTag] == group4
	switch {
	case tags[fillOrderTag] == lowBitFirst && !fax:
		return nil, unsupported("bytes with their bits reversed")
	case tags[planarTag] == separatePlanes && tags[samplesTag] > 1:
		return nil, unsupported("a plane for each channel")
	}
	p, err := library(tiff.DecodeConfig, tiff.Decode)(data, poll)
	// What a fax calls white is a run of zeros. Package tiff paints it white even where zero is black.
	if err == nil && fax && tags[photometricTag] == blackIsZero {
		for i := range p.RGB {
			p.RGB[i] ^= 0xFF
		}
	}
	return p, err
}

// shortTags returns those tags of a file's first picture that hold one 16-bit number.
// It leaves complaints about a damaged file to the decoder.
func shortTags(data []byte) map[uint16]uint16 {
	const headerSize, entrySize, short = 8, 12, 3
	var order binary.ByteOrder = binary.LittleEndian
	if bytes.HasPrefix(data, []byte("M")) {
		order = binary.BigEndian
	}
	if len(data) < headerSize || int64(order.Uint32(data[4:]))+2 > int64(len(data)) {
		return nil
	}
	directory, tags := data[order.Uint32(data[4:]):], map[uint16]uint16{}
	count := min(int(order.Uint16(directory)), (len(directory)-2)/entrySize)
	for entry := range slices.Chunk(directory[2:][:count*entrySize], entrySize) {
		if order.Uint16(entry[2:]) == short && order.Uint32(entry[4:]) == 1 {
			tags[order.Uint16(entry)] = order.Uint16(entry[8:])
		}
	}
	return tags
}
