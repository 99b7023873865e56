package pipeline

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/sound"
)

// This file is the stage that turns sound files into spectrograms.

// audioPort holds the bytes of a file in each string.
var audioPort = texts("audio", "n")

// batchRecordings is how many a run should take. Each needs the pages of a whole window.
const batchRecordings = 4

// spectrogramPorts have the frames of all rows, one after the other. A short recording is padded
// to a window, so lengths has the frames that are its own.
func spectrogramPorts(mel sound.Mel) ports {
	return ports{port("features", abi.Float32, "frames", mel.Bands), offsetsPort, port("lengths", abi.Int64, "n")}
}

func (p *Pipeline) recordingStage(mel sound.Mel) Stage {
	return p.hostStage("prepare", "ReadRecordings", ports{audioPort}, spectrogramPorts(mel), func(c *call) {
		files := c.strings("audio")
		recordings := make([]*sound.Recording, len(files))
		c.eachRow(len(files), 1, func(row int) (err error) {
			if recordings[row], err = sound.Open(c.Context(), files[row]); errors.Is(err, sound.ErrTooLong) {
				return tooLong{err}
			}
			return err
		})
		offsets, lengths, memory := c.outInts("offsets", len(files)+1), c.outInts("lengths", len(files)), 0
		for row, r := range recordings {
			offsets[row+1], lengths[row] = offsets[row]+int64(mel.Frames(r)), int64((r.Length(mel.Rate)+mel.Hop-1)/mel.Hop)
			memory = max(memory, r.Memory(mel.Rate))
		}
		features := c.outFloats("features", int(offsets[len(files)]), mel.Bands)
		c.Reserve(memory * min(len(files), runtime.GOMAXPROCS(0)))
		c.eachRow(len(files), 1, func(row int) error {
			return mel.Write(c.Context(), features[int(offsets[row])*mel.Bands:int(offsets[row+1])*mel.Bands], recordings[row])
		})
	})
}

// tooLong matches [ErrTooLong].
type tooLong struct{ error }

func (tooLong) Is(target error) bool { return target == ErrTooLong }

// readMel reads how sound is prepared, for an encoder that takes so many frames.
func (m *model) readMel(frames int) sound.Mel {
	c := m.keep(m.folder.OptionalConfig("processor_config.json")).Object("feature_extractor")
	if len(c.Keys()) == 0 {
		c = m.keep(m.folder.Config("preprocessor_config.json"))
	}
	c.Only("feature_extractor_type", "Tenon has WhisperFeatureExtractor", `"WhisperFeatureExtractor"`)
	c.Only("dither", "Tenon adds no noise", "0", "0.0")
	c.Only("padding_side", "Tenon pads after the sound", `"right"`)
	c.Only("do_normalize", "Tenon takes the samples as they are", "false")
	mel := sound.Mel{
		Rate: c.Size("sampling_rate", 16000), Bands: c.Size("feature_size", 80), Span: c.Size("n_fft", 400), Hop: c.Size("hop_length", 160),
		Padding: checkpoint.Get[float32](c, "padding_value", 0),
	}
	mel.Least = c.Size("chunk_length", 30) * mel.Rate
	switch bands := m.config.Size("num_mel_bins", 80); {
	case mel.Rate < sound.MinRate || mel.Rate > sound.MaxRate:
		c.Reject("sampling_rate", fmt.Sprintf("from %d to %d", sound.MinRate, sound.MaxRate))
	case mel.Bands != bands:
		c.Reject("feature_size", fmt.Sprintf("%d, as num_mel_bins is", bands))
	case mel.Span%2 != 0 || mel.Span <= 2*mel.Hop || mel.Span >= min(mel.Least, mel.Rate):
		c.Reject("n_fft", "even, more than twice hop_length, and less than a second")
	case mel.Least/mel.Hop != frames:
		c.Reject("chunk_length", fmt.Sprintf("the seconds that make the encoder's %d frames", frames))
	}
	ir.Check(c.Err())
	return mel
}
