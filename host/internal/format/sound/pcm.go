package sound

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

var le = binary.LittleEndian

// pcm describes interleaved samples, as every decoder gives them.
type pcm struct {
	// size is the bytes of one channel's sample.
	channels, size int
	sample         func([]byte) float64
}

// integers returns the pcm of signed samples of so many bits, in as few bytes as hold them.
func integers(channels, bits int) pcm {
	size, scale := (bits+7)/8, math.Ldexp(1, 1-bits)
	return pcm{channels, size, func(b []byte) float64 {
		x := int(int8(b[size-1]))
		for i := size - 2; i >= 0; i-- {
			x = x<<8 | int(b[i])
		}
		return float64(x) * scale
	}}
}

func (p pcm) stride() int { return p.channels * p.size }

// mix gives the mean of the channels, up to the end of r.
func (p pcm) mix(r io.Reader, take sink) error {
	const blockBytes, loudest = 16 << 10, 1 << 40 // Some programs write floats at the scale of integers.
	var data bytes.Buffer
	var block []float32
	for {
		_, end := io.CopyN(&data, r, blockBytes)
		if end != nil && !errors.Is(end, io.EOF) {
			return end
		}
		for block = block[:0]; data.Len() >= p.stride(); {
			sum := 0.0
			for range p.channels {
				sum += p.sample(data.Next(p.size))
			}
			if !(math.Abs(sum) < loudest) {
				return fmt.Errorf("a sample is %v", sum)
			}
			block = append(block, float32(sum/float64(p.channels)))
		}
		if err := take(block); err != nil || end != nil {
			return err
		}
	}
}
