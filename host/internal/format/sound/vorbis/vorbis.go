// Package vorbis takes an Ogg Vorbis file, as the Vorbis I specification describes it, and gives
// the mean of its channels. Package sound calls it.
package vorbis

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

var errDamaged = errors.New("it is damaged")

// Stream is a file whose packets have been counted.
type Stream struct {
	// Length counts the samples of one channel, and Memory is the bytes that Decode takes.
	Rate, Length, Memory int

	file string
	// skip counts the samples that decode before the stream's start.
	skip int64
}

// Open checks a file, and finds its length. The error is [io.ErrUnexpectedEOF] if it is cut short.
func Open(file string) (*Stream, error) {
	stream := &Stream{file: file}
	// origin is the position of the first sample. It is above 0 in a part of a broadcast.
	var decoded, origin int64
	previous, placed := 0, false
	s, err := stream.eachBlock(func(s *setup, m mode, _ *reader, p packet) error {
		if previous > 0 {
			decoded += int64(previous+s.halves[m.long]) / 2
		}
		previous = s.halves[m.long]
		switch {
		case p.position >= 0 && p.final: // The last block is cut to size.
			decoded = min(decoded, p.position-origin)
		case p.position >= 0 && !placed:
			origin, placed = p.position-decoded, true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	stream.skip = max(-origin, 0)
	stream.Rate, stream.Length = s.rate, int(min(max(decoded-stream.skip, 0), math.MaxInt))
	stream.Memory = 8 * (s.numbers + s.channels*s.halves[1])
	return stream, nil
}

// eachBlock reads the headers, and visits each packet of sound.
func (stream *Stream) eachBlock(visit func(*setup, mode, *reader, packet) error) (*setup, error) {
	s, index := &setup{}, 0
	err := eachPacket(stream.file, func(p packet) error {
		if index < headers {
			index++
			return s.parse(index-1, p.data)
		}
		r := &reader{data: p.data}
		if m, ok := s.mode(r); ok {
			return visit(s, m, r, p)
		}
		return nil
	})
	if err == nil && index < headers {
		err = io.ErrUnexpectedEOF
	}
	return s, err
}

// Decode gives take all of the samples, a block at a time. A block lasts until take returns.
func (stream *Stream) Decode(take func([]float32) error) error {
	var d *decoder
	skip, left := stream.skip, stream.Length
	_, err := stream.eachBlock(func(s *setup, m mode, r *reader, _ packet) error {
		if d == nil {
			d = newDecoder(s)
		}
		samples := d.decode(m, r)
		skipped := min(skip, int64(len(samples)))
		samples = samples[skipped:]
		samples = samples[:min(left, len(samples))]
		skip, left = skip-skipped, left-len(samples)
		if i := slices.IndexFunc(samples, func(x float32) bool { return !(max(x, -x) < 1<<20) }); i >= 0 {
			return fmt.Errorf("%w: a sample is %v", errDamaged, samples[i])
		}
		return take(samples)
	})
	return err
}

type decoder struct {
	channels   []channel
	transforms [2]*transform
	// falling is the second half of the block before, which was long if wasLong is 1.
	spectrum, block, falling, samples []float32
	wasLong                           int
}

// channel is one channel's part of a block.
type channel struct {
	curve   curve
	coded   bool
	residue []float32
}

func newDecoder(s *setup) *decoder {
	d := &decoder{channels: make([]channel, s.channels), spectrum: make([]float32, s.halves[1]), block: make([]float32, 2*s.halves[1])}
	d.transforms = [2]*transform{newTransform(s.halves[0]), newTransform(s.halves[1])}
	for i := range d.channels {
		d.channels[i].residue = make([]float32, s.halves[1])
	}
	return d
}

// decode returns the samples that a block completes. The first completes none.
func (d *decoder) decode(m mode, r *reader) []float32 {
	n := len(d.transforms[m.long].slope)
	d.readChannels(m.mapping, r, n)
	spectrum := d.spectrum[:n] // The transform is linear, so the channels can be mixed before it.
	clear(spectrum)
	for i := range d.channels {
		if c := &d.channels[i]; !c.curve.silent() {
			m.floors[m.submapOf[i]].addScaled(spectrum, c.residue, &c.curve)
		}
	}
	for i := range spectrum {
		spectrum[i] /= float32(len(d.channels))
	}
	d.transforms[m.long].invert(d.block, spectrum)
	if d.falling != nil {
		d.samples = overlap(d.samples[:0], d.falling, d.block[:n], d.transforms[min(d.wasLong, m.long)].slope)
	}
	d.falling, d.wasLong = append(d.falling[:0], d.block[n:2*n]...), m.long
	return d.samples
}

func (d *decoder) readChannels(m *mapping, r *reader, n int) {
	for i := range d.channels {
		c := &d.channels[i]
		c.curve, c.residue = m.floors[m.submapOf[i]].decode(r), c.residue[:n]
		c.coded = !c.curve.silent()
		clear(c.residue)
	}
	for _, couple := range m.couples {
		a, b := &d.channels[couple[0]], &d.channels[couple[1]]
		a.coded, b.coded = a.coded || b.coded, a.coded || b.coded
	}
	for submap, residue := range m.residues {
		var channels []*channel
		for i := range d.channels {
			if m.submapOf[i] == submap {
				channels = append(channels, &d.channels[i])
			}
		}
		residue.decode(r, channels)
	}
	for _, couple := range slices.Backward(m.couples) {
		uncouple(d.channels[couple[0]].residue, d.channels[couple[1]].residue)
	}
}

// uncouple turns magnitudes and angles back into two channels.
func uncouple(magnitudes, angles []float32) {
	for i, magnitude := range magnitudes {
		difference := angles[i]
		if magnitude <= 0 {
			difference = -difference
		}
		if angles[i] > 0 {
			angles[i] = magnitude - difference
		} else {
			magnitudes[i], angles[i] = magnitude+difference, magnitude
		}
	}
}
