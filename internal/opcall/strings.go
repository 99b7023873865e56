package opcall

import (
	"encoding/binary"
	"fmt"
)

// EndSize is the width of the offsets with which a tensor of strings starts. There is
// one for each string, saying where it ends in the text that follows them.
const EndSize = 4

// PackStrings returns a tensor of strings as an op sees it.
func PackStrings(strings []string) []byte {
	packed := make([]byte, EndSize*len(strings))
	for i, s := range strings {
		packed = append(packed, s...)
		binary.LittleEndian.PutUint32(packed[EndSize*i:], uint32(len(packed)-EndSize*len(strings)))
	}
	return packed
}

// UnpackStrings reads count strings that an op wrote.
func UnpackStrings(packed []byte, count int) ([]string, error) {
	if len(packed)/EndSize < count {
		return nil, fmt.Errorf("%d bytes cannot hold %d strings", len(packed), count)
	}
	strings, text, start := make([]string, count), string(packed[EndSize*count:]), 0
	for i := range strings {
		end := int(binary.LittleEndian.Uint32(packed[EndSize*i:]))
		if end < start || end > len(text) {
			return nil, fmt.Errorf("string %d runs from byte %d to byte %d of %d", i, start, end, len(text))
		}
		strings[i], start = text[start:end], end
	}
	return strings, nil
}
