// Package sound takes the bytes of a recording's file and gives its samples, in one channel and at
// any rate, or its log-mel spectrogram. Package pipeline calls it. Samples pass a block at a time,
// so a long recording takes no more memory than a short one.
package sound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
)

const (
	// MaxDuration is that of the longest recording that [Open] takes.
	MaxDuration = 4 * time.Hour
	// MinRate is the fewest samples in a second.
	MinRate = 1000
	// MaxRate is the most.
	MaxRate = 768000

	// decoderBytes is the most that a decoder holds: the largest frame of FLAC, or the index of a long MP3.
	decoderBytes = 8 << 20
)

// Extensions are those of the formats that [Open] reads.
var Extensions = []string{".wav", ".flac", ".mp3", ".ogg", ".oga"}

const readable = "WAV, FLAC, MP3 or Ogg Vorbis"

// ErrTooLong is wrapped by the error for a recording past [MaxDuration].
var ErrTooLong = errors.New("too long")

var errCutShort = errors.New("it is cut short")

// cutShort puts a library's error for an early end in words.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// A sink takes the next samples, which last until it returns.
type sink func(samples []float32) error

// Recording is a file whose header has been read.
type Recording struct {
	format string
	// length counts the samples of one channel.
	rate, length int
	// tables is the bytes that the file's own tables add to a decoder.
	tables int
	// decode gives the mean of the channels, from -1 to 1.
	decode func(sink) error
}

// Open finds a file's format, from its bytes alone, and its length.
func Open(ctx context.Context, file string) (*Recording, error) {
	r, body := &Recording{}, skipID3(file)
	var open func(string) error
	switch {
	case (has(body, 0, "RIFF") || has(body, 0, "RF64")) && has(body, 8, "WAVE"):
		r.format, open = "WAV", r.openWAV
	case has(body, 0, "fLaC"):
		r.format, open = "FLAC", r.openFLAC
	case has(body, 0, "OggS") && has(body, 28, "\x01vorbis"):
		r.format, open = "Ogg Vorbis", r.openVorbis
	case isMP3(body):
		r.format, open = "MP3", r.openMP3
	default:
		return nil, unreadable(cmp.Or(body, file))
	}
	err := r.guard(func() error {
		if err := open(body); err != nil {
			return err
		}
		return r.measure(ctx)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// measure checks the rate and the length. If the header has no length, it counts the samples.
func (r *Recording) measure(ctx context.Context) (err error) {
	if r.rate < MinRate || r.rate > MaxRate {
		return fmt.Errorf("expected %d to %d samples a second, got %d", MinRate, MaxRate, r.rate)
	}
	checkLength := func() error {
		if seconds := float64(r.length) / float64(r.rate); seconds > MaxDuration.Seconds() {
			return fmt.Errorf("%w: it lasts %.0f minutes or more, and the limit is %.0f: cut it into parts", ErrTooLong, seconds/60, MaxDuration.Minutes())
		}
		return context.Cause(ctx)
	}
	if r.length == 0 {
		err = r.decode(func(samples []float32) error {
			r.length += len(samples)
			return checkLength()
		})
	}
	if err == nil && r.length == 0 {
		return errors.New("it has no samples")
	}
	return cmp.Or(err, checkLength())
}

// guard names the format in an error. The libraries can panic at a damaged file.
func (r *Recording) guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged (%v)", cause)
		}
		if err != nil {
			err = fmt.Errorf("the %s file: %w", r.format, err)
		}
	}()
	return f()
}

// Length is the number of samples at a rate.
func (r *Recording) Length(rate int) int {
	return int((int64(r.length)*int64(rate) + int64(r.rate) - 1) / int64(r.rate))
}

// Memory is the most bytes that reading takes.
func (r *Recording) Memory(rate int) int {
	return decoderBytes + r.tables + newFilter(r.rate, rate).memory()
}

// Read gives take all of the samples at a rate, a block at a time. A block lasts until take returns.
func (r *Recording) Read(ctx context.Context, rate int, take func(samples []float32)) error {
	write, flush := take, func() {}
	if rate != r.rate {
		resampler := newResampler(newFilter(r.rate, rate), r.Length(rate), take)
		write, flush = resampler.write, resampler.flush
	}
	return r.guard(func() error {
		left := r.length
		err := r.decode(func(samples []float32) error {
			if left -= len(samples); left < 0 {
				return errors.New("it has more samples than its header says")
			}
			write(samples)
			return context.Cause(ctx)
		})
		if err != nil || left > 0 {
			return cmp.Or(err, errCutShort)
		}
		flush()
		return nil
	})
}

func has(file string, offset int, text string) bool {
	return offset <= len(file) && strings.HasPrefix(file[offset:], text)
}

// otherFormats are told by the bytes at an offset.
var otherFormats = []struct {
	offset     int
	text, what string
}{
	{28, "OpusHead", "Opus"}, {0, "OggS", "an Ogg file of another codec"},
	{4, "ftyp", "M4A or MP4"}, {0, "\x1a\x45\xdf\xa3", "WebM or Matroska"},
	{0, "\xff\xf1", "AAC"}, {0, "\xff\xf9", "AAC"}, {0, "#!AMR", "AMR"}, {0, "\x30\x26\xb2\x75", "WMA"},
	{8, "AIF", "AIFF"}, {0, "caff", "CAF"}, {0, ".snd", "AU"}, {8, "AVI ", "AVI"},
	{0, "RIFX", "big-endian WAV"}, {0, "riff", "Wave64"},
}

func unreadable(file string) error {
	for _, f := range otherFormats {
		if has(file, f.offset, f.text) {
			return unsupported(f.what)
		}
	}
	what := filetype.Identify([]byte(file[:min(len(file), filetype.HeadBytes)]))
	return fmt.Errorf("expected the bytes of a %s file, got %s", readable, cmp.Or(what, "something else"))
}

func unsupported(what string) error {
	return fmt.Errorf("%w: Tenon does not read %s; convert it to %s, as with `ffmpeg -i FILE -ar 16000 talk.flac`", errors.ErrUnsupported, what, readable)
}
