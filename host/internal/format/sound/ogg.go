package sound

import "github.com/tenon-runtime/tenon/host/internal/format/sound/vorbis"

func (r *Recording) openVorbis(file string) error {
	stream, err := vorbis.Open(file)
	if err != nil {
		return cutShort(err)
	}
	r.rate, r.length, r.tables = stream.Rate, stream.Length, stream.Memory
	r.decode = func(take sink) error { return stream.Decode(take) }
	return nil
}
