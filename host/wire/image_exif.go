package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// orientation says how a picture's stored pixels are shown: read from the right or from
// the bottom, and then perhaps with rows as columns.
type orientation struct{ fromRight, fromBottom, transposed bool }

// orientations are by the value of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {fromRight: true},
	3: {fromRight: true, fromBottom: true},
	4: {fromBottom: true},
	5: {transposed: true},
	6: {transposed: true, fromBottom: true},
	7: {transposed: true, fromRight: true, fromBottom: true},
	8: {transposed: true, fromRight: true},
}

// orientationOf reads the first directory of EXIF data, which is laid out as a TIFF file.
// Data that is missing or damaged leaves the picture as it is, as in a viewer.
func orientationOf(exif []byte) orientation {
	const tag, entryBytes, valueAt = 0x0112, 12, 8
	if len(exif) < 8 {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(int64(order.Uint32(exif[4:])), int64(len(exif)-2)):]
	count, entries := order.Uint16(directory), directory[2:]
	for ; count > 0 && len(entries) >= entryBytes; count, entries = count-1, entries[entryBytes:] {
		if order.Uint16(entries) == tag {
			return orientations[order.Uint16(entries[valueAt:])]
		}
	}
	return orientation{}
}

// exifOfJPEG looks among the segments that come before the pixels.
func exifOfJPEG(file io.Reader) []byte {
	const app1, firstBare, startOfScan = 0xe1, 0xd0, 0xda
	r := bufio.NewReader(file)
	for {
		head, err := r.Peek(4)
		if err != nil || head[0] == 0xff && head[1] == startOfScan {
			return nil
		}
		marker, length := head[1], int(binary.BigEndian.Uint16(head[2:]))
		if head[0] != 0xff || marker == 0xff || marker == 0 || marker >= firstBare && marker < startOfScan || length < 2 {
			_, _ = r.Discard(1) // padding, or a marker that has no segment
			continue
		}
		segment := make([]byte, 2+length)
		if _, err := io.ReadFull(r, segment); err != nil {
			return nil
		}
		if exif, ok := bytes.CutPrefix(segment[4:], []byte("Exif\x00\x00")); ok && marker == app1 {
			return exif
		}
	}
}

func exifOfPNG(file io.Reader) []byte {
	const checksumBytes, maxEXIFBytes = 4, 1 << 20
	r := bufio.NewReader(file)
	var head [8]byte // a chunk's length and name
	for skip := int64(len(pngMagic)); ; skip += checksumBytes {
		if _, err := io.CopyN(io.Discard, r, skip); err != nil {
			return nil
		}
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return nil
		}
		skip = int64(binary.BigEndian.Uint32(head[:]))
		if string(head[4:]) == "eXIf" {
			exif, _ := io.ReadAll(io.LimitReader(r, min(skip, maxEXIFBytes)))
			return exif
		}
	}
}
