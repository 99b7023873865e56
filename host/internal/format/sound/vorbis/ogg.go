package vorbis

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// packet is one of a stream's, whole.
type packet struct {
	data []byte
	// position, if not negative, counts the stream's samples up to the packet's end. Only a page's last has one.
	position int64
	// final is set on the stream's last page.
	final bool
}

// maxPacket bounds a packet. Only the comments, which may hold a picture, are ever so long.
const maxPacket = 1 << 20

// eachPacket visits the packets of an Ogg file. Their data lasts until visit returns.
func eachPacket(file string, visit func(packet) error) error {
	const headerBytes, lastPage, goesOn = 27, 4, 255
	var data []byte
	var serial, number uint32
	for first, final := true, false; file != ""; first = false {
		if !strings.HasPrefix(file, "OggS") && final {
			break // A tag may follow.
		}
		if len(file) < headerBytes || len(file) < headerBytes+int(file[26]) {
			return io.ErrUnexpectedEOF
		}
		le, header := binary.LittleEndian, []byte(file[:headerBytes+int(file[26])])
		sizes, body, last := header[headerBytes:], 0, -1
		for i, size := range sizes {
			if body += int(size); size != goesOn {
				last = i
			}
		}
		if len(file) < len(header)+body {
			return io.ErrUnexpectedEOF
		}
		rest, sum := file[len(header):][:body], le.Uint32(header[22:])
		clear(header[22:26])
		if first {
			serial, number = le.Uint32(header[14:]), le.Uint32(header[18:])
		}
		switch {
		case checksum(checksum(0, string(header)), rest) != sum:
			return fmt.Errorf("%w: page %d fails its checksum", errDamaged, number)
		case le.Uint32(header[14:]) != serial || final:
			return fmt.Errorf("%w: it has several streams", errors.ErrUnsupported)
		case le.Uint32(header[18:]) != number:
			return fmt.Errorf("%w: page %d is missing", errDamaged, number)
		}
		file, number, final = file[len(header)+body:], number+1, header[5]&lastPage != 0
		for i, size := range sizes {
			if data, rest = append(data, rest[:min(int(size), maxPacket-len(data))]...), rest[size:]; size == goesOn {
				continue
			}
			p := packet{data, -1, final}
			if i == last {
				p.position = int64(le.Uint64(header[6:]))
			}
			if err := visit(p); err != nil {
				return err
			}
			data = data[:0]
		}
	}
	return nil
}

// checksum is CRC-32 with the highest bit first, which hash/crc32 lacks.
func checksum(sum uint32, data string) uint32 {
	for i := range len(data) {
		sum = sum<<8 ^ checksumTable[byte(sum>>24)^data[i]]
	}
	return sum
}

var checksumTable = func() (table [256]uint32) {
	for i := range table {
		table[i] = uint32(i) << 24
		for range 8 {
			table[i] = table[i]<<1 ^ table[i]>>31*0x04C11DB7
		}
	}
	return table
}()

// reader takes a packet's bits, lowest first. Past the end it gives zeros, and notes that it ended.
type reader struct {
	data  []byte
	at    int
	ended bool
}

func (r *reader) bit() int {
	if r.at>>3 >= len(r.data) {
		r.ended = true
		return 0
	}
	r.at++
	return int(r.data[(r.at-1)>>3] >> ((r.at - 1) & 7) & 1)
}

func (r *reader) flag() bool { return r.bit() == 1 }

func (r *reader) read(bits int) (x int) {
	for i := range bits {
		x |= r.bit() << i
	}
	return x
}
