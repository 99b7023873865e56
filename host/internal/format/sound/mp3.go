package sound

import (
	"bytes"
	"io"
	"strings"

	"github.com/hajimehoshi/go-mp3"
)

// skipID3 returns what follows the tags at the start of a file, and their padding.
func skipID3(file string) string {
	const headerBytes, hasFooter = 10, 0x10
	for has(file, 0, "ID3") && len(file) >= headerBytes {
		size := 0
		for _, b := range []byte(file[6:headerBytes]) {
			size = size<<7 | int(b&0x7F)
		}
		if file[5]&hasFooter != 0 {
			size += headerBytes
		}
		file = strings.TrimLeft(file[min(headerBytes+size, len(file)):], "\x00")
	}
	return file
}

// isMP3 reports whether a file starts with the header of a frame of layer 2 or 3.
func isMP3(file string) bool {
	return len(file) >= 4 && file[0] == 0xFF && (file[1]&0xE6 == 0xE2 || file[1]&0xE6 == 0xE4)
}

func (r *Recording) openMP3(file string) error {
	const tagBytes, stride = 128, 4 // The library gives two channels of 16 bits.
	switch {
	case file[1]&0x06 == 0x04:
		return unsupported("MP2")
	case file[1]&0x18 == 0:
		return unsupported("MP3 of 12,000 samples a second or fewer")
	case len(file) > tagBytes && has(file, len(file)-tagBytes, "TAG"):
		file = file[:len(file)-tagBytes]
	}
	index, err := mp3.NewDecoder(strings.NewReader(file))
	if err != nil {
		return cutShort(err)
	}
	before, after := mp3Padding(file)
	r.rate, r.length = index.SampleRate(), max(int(index.Length()/stride)-before-after, 0)
	size := int64(r.length) * stride
	r.decode = func(take sink) error {
		decoder, err := mp3.NewDecoder(io.MultiReader(strings.NewReader(file))) // With no Seek, it makes no index.
		if err == nil {
			_, err = io.CopyN(io.Discard, decoder, int64(before*stride))
		}
		if err != nil {
			return cutShort(err)
		}
		// The index counts a last frame that is not whole, as a recording of a broadcast has.
		silence := bytes.NewReader(make([]byte, mp3FrameSamples(file)*stride))
		return integers(2, 16).mix(io.LimitReader(io.MultiReader(decoder, silence), size), take)
	}
	return nil
}

func mp3FrameSamples(file string) int {
	if isMPEG1 := file[1]&0x08 != 0; isMPEG1 {
		return 1152
	}
	return 576
}

// mp3Padding returns the samples at each end that are no part of the recording, and would shift its
// timestamps. An encoder notes them in a first frame that has no sound.
func mp3Padding(file string) (before, after int) {
	const lastOffset, noteBytes, decoderDelay = 38, 144, 529
	start := file[:min(len(file), lastOffset+4)]
	at := max(strings.Index(start, "Xing"), strings.Index(start, "Info"))
	if at < 0 || len(file) < at+noteBytes {
		return 0, 0
	}
	flags := file[at+7]
	at += 8
	for bit, size := range []int{4, 4, 100, 4} { // frames, bytes, a table for seeking, quality
		at += size * int(flags>>bit&1)
	}
	if file[at] == 0 { // The encoder's name is missing, and so is its part of the note.
		return mp3FrameSamples(file), 0
	}
	both := int(file[at+21])<<16 | int(file[at+22])<<8 | int(file[at+23])
	return mp3FrameSamples(file) + both>>12 + decoderDelay, max(both&0xFFF-decoderDelay, 0)
}
