package sound

import (
	"io"
	"math"
	"strings"

	flac "github.com/tphakala/go-flac/pcm"
)

func (r *Recording) openFLAC(file string) error {
	header, err := flac.NewDecoder(strings.NewReader(file))
	if err != nil {
		return cutShort(err)
	}
	info := header.Info()
	r.rate, r.length = info.SampleRate, int(min(info.TotalSamples, math.MaxInt))
	layout, size := integers(info.Channels, info.BitDepth), int64(math.MaxInt64)
	if r.length > 0 { // A tag may follow the last frame.
		size = int64(r.length) * int64(layout.stride())
	}
	r.decode = func(take sink) error {
		decoder, err := flac.NewDecoder(strings.NewReader(file))
		if err == nil {
			err = layout.mix(io.LimitReader(decoder, size), take)
		}
		return cutShort(err)
	}
	return nil
}
