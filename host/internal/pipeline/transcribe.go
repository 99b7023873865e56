package pipeline

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// framesPerKey is the encoder's stride. It is the step from one timestamp to the next too.
const framesPerKey = 2

// Segment is a stretch of a transcript.
type Segment struct {
	// Text starts with the space, if any, that parts it from the segment before.
	Text       string
	Start, End time.Duration
	// Language is the code of the one that is spoken, such as "en".
	Language string
	// Truncated is set if the model ran out of tokens, so that the end of the text is missing.
	Truncated bool
}

// SegmentListener is told of a row's segments, in order. A run that has to wait for memory may
// start over, and index then does too.
type SegmentListener func(row, index int, s Segment)

type segmentListenerKey struct{}

// WithSegmentListener returns a context under which a run tells listen of each segment, once the
// window that it lies in has been read. Rows may call it side by side.
func WithSegmentListener(ctx context.Context, listen SegmentListener) context.Context {
	return context.WithValue(ctx, segmentListenerKey{}, listen)
}

// transcribe writes down each recording. The stage "transcribe" hands one window after another
// to the scheduler, which runs "encoder" once for each, and "model" for each step.
func transcribe(p *Pipeline) {
	w := p.readSpeech()
	p.speech = w
	out := ports{
		texts("text", "n"), texts("language", "n"), texts("finish_reason", "n"),
		port("row", abi.Int64, "m"), port("start", abi.Float32, "m"), port("end", abi.Float32, "m"), texts("segment", "m"),
	}
	finish := p.hostStage("transcribe", "Transcribe", spectrogramPorts(w.mel), out, func(c *call) {
		transcripts := w.transcripts(c)
		if c.Planning() {
			w.planEncoder(c)
		}
		listen, _ := c.Context().Value(segmentListenerKey{}).(SegmentListener)
		w.eachSequence(c, len(transcripts), func(s *session, row int) error {
			return transcripts[row].read(s, func(index int, segment Segment) {
				if listen != nil {
					listen(row, index, segment)
				}
			})
		})
		writeTranscripts(c, transcripts)
	})
	p.Stages = slices.Concat([]Stage{p.recordingStage(w.mel)}, w.stages, []Stage{finish})
}

// transcripts checks the spectrograms, since a user's op may have made them.
func (w *speech) transcripts(c *call) []*transcript {
	features, offsets, lengths := c.floats("features"), c.ints("offsets"), c.ints("lengths")
	if len(offsets) != len(lengths)+1 || offsets[0] != 0 || !slices.IsSorted(offsets) || offsets[len(lengths)] != int64(len(features)/w.mel.Bands) {
		ir.Fail("expected offsets that rise from 0 to the number of frames, and a length for each row")
	}
	transcripts := make([]*transcript, len(lengths))
	for row, length := range lengths {
		first, end := int(offsets[row]), int(offsets[row+1])
		transcripts[row] = &transcript{speech: w, features: features[first*w.mel.Bands : end*w.mel.Bands], length: min(int(length), end-first)}
	}
	return transcripts
}

// source returns the encoder's inputs for the window that features start with. Zeros fill it up.
func (w *speech) source(features []float32) *decode.Source {
	window := must(value.New(abi.Float32, []int{w.window, w.mel.Bands}))
	elements := abi.Elements[float32](window.Bytes())
	clear(elements[copy(elements, features):])
	source := &decode.Source{Inputs: decode.Tensors{"features": window}, Length: w.window / framesPerKey}
	source.Inputs.SetInts("offsets", []int{0, source.Length})
	return source
}

func (w *speech) planEncoder(c *call) {
	source, step := w.source(nil), w.scheduler.Sample(1)
	defer source.Inputs.Release()
	defer step.Release()
	source.Inputs["pages"] = step["pages"].Clone()
	source.Inputs.SetInts("slots", make([]int, source.Length))
	c.Report(w.encoder.Linked, w.encoder.Arguments(source.Inputs)...)
}

func writeTranscripts(c *call, transcripts []*transcript) {
	var wholes, languages, reasons, parts []string
	var rows []int64
	var starts, ends []float32
	for row, t := range transcripts {
		first, reason := len(parts), Stop
		for _, s := range t.segments {
			rows, parts = append(rows, int64(row)), append(parts, s.Text)
			starts, ends = append(starts, float32(s.Start.Seconds())), append(ends, float32(s.End.Seconds()))
			if s.Truncated {
				reason = Length
			}
		}
		wholes = append(wholes, strings.TrimSpace(strings.Join(parts[first:], "")))
		languages, reasons = append(languages, t.spoken()), append(reasons, reason)
	}
	c.outStrings("text", wholes)
	c.outStrings("language", languages)
	c.outStrings("finish_reason", reasons)
	copy(c.outInts("row", len(rows)), rows)
	copy(c.outFloats("start", len(rows)), starts)
	copy(c.outFloats("end", len(rows)), ends)
	c.outStrings("segment", parts)
}
