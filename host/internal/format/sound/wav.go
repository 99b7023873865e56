package sound

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/zaf/g711"
)

// The encodings of a WAV file's samples. An extensible one has its encoding further on.
const (
	wavIntegers, wavFloats, wavALaw, wavMuLaw = 1, 3, 6, 7
	wavExtensible                             = 0xFFFE
)

// wavSamples has the function that reads a sample, by its encoding and its bytes.
var wavSamples = map[[2]int]func([]byte) float64{
	{wavIntegers, 1}: func(b []byte) float64 { return (float64(b[0]) - 128) / (1 << 7) },
	{wavIntegers, 2}: integers(1, 16).sample,
	{wavIntegers, 3}: integers(1, 24).sample,
	{wavIntegers, 4}: integers(1, 32).sample,
	{wavFloats, 4}:   func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) },
	{wavFloats, 8}:   func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) },
	{wavALaw, 1}:     func(b []byte) float64 { return float64(g711.DecodeAlawFrame(b[0])) / (1 << 15) },
	{wavMuLaw, 1}:    func(b []byte) float64 { return float64(g711.DecodeUlawFrame(b[0])) / (1 << 15) },
}

var wavCodecs = map[int]string{0x02: "ADPCM", 0x11: "IMA ADPCM", 0x31: "GSM", 0x55: "MP3"}

func (r *Recording) openWAV(file string) error {
	format, data, err := wavChunks(file)
	if err != nil {
		return err
	}
	encoding, channels, stride := int(le.Uint16(format)), int(le.Uint16(format[2:])), int(le.Uint16(format[12:]))
	if encoding == wavExtensible && len(format) >= 26 {
		encoding = int(le.Uint16(format[24:]))
	}
	if codec := wavCodecs[encoding]; codec != "" {
		return unsupported(codec + " inside WAV")
	}
	if channels == 0 || stride%channels != 0 {
		return fmt.Errorf("its header has %d channels in %d bytes", channels, stride)
	}
	size := stride / channels
	sample := wavSamples[[2]int{encoding, size}]
	if sample == nil {
		return unsupported(fmt.Sprintf("the encoding %#x with samples of %d bytes", encoding, size))
	}
	r.rate, r.length = int(le.Uint32(format[4:])), len(data)/stride
	r.decode = func(take sink) error { return pcm{channels, size, sample}.mix(strings.NewReader(data), take) }
	return nil
}

// wavChunks finds the format, of 16 bytes or more, and the samples.
func wavChunks(file string) (format []byte, data string, _ error) {
	// A program that writes to a pipe cannot go back for the sizes. It leaves 0, or one of about 2 GiB or more.
	const unknownFrom = 0x7FFF0000
	sizeAt := func(chunk string) uint64 { return uint64(le.Uint32([]byte(chunk[4:8]))) }
	finished, longSize := sizeAt(file)+8 == uint64(len(file)), uint64(0)
	for rest := file[12:]; len(rest) >= 8; {
		id, size, body := rest[:4], sizeAt(rest), rest[8:]
		if id == "data" && longSize > 0 {
			size = longSize
		} else if id == "data" && !finished && (size == 0 || size >= unknownFrom) {
			size = uint64(len(body))
		}
		switch {
		case size > uint64(len(body)):
			return nil, "", fmt.Errorf("%w: its %q chunk has %d of %d bytes", errCutShort, id, len(body), size)
		case id == "ds64" && size >= 16:
			longSize = le.Uint64([]byte(body[8:16]))
		case id == "fmt " && size >= 16:
			format = []byte(body[:min(size, 40)])
		case id == "data" && format == nil:
			return nil, "", errors.New("it has no format before its samples")
		case id == "data":
			return format, body[:size], nil
		}
		rest = body[min(size+size%2, uint64(len(body))):]
	}
	return nil, "", errCutShort
}

// WAV returns the file of 16-bit samples in one channel.
func WAV(samples []int16, rate int) []byte {
	size := uint32(2 * len(samples))
	file := []byte("RIFF")
	for _, field := range []any{
		size + 36, []byte("WAVEfmt "), uint32(16), []uint16{wavIntegers, 1}, []uint32{uint32(rate), uint32(2 * rate)}, []uint16{2, 16},
		[]byte("data"), size, samples,
	} {
		file, _ = binary.Append(file, le, field) // Each has a fixed size.
	}
	return file
}
