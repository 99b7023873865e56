package task

import (
	"context"
	"iter"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
)

// Segment is a stretch of a transcript, from Start to End of the recording. Its Text starts with
// the space, if any, that parts it from the segment before, so the texts join to the whole. Language
// is the code of the one that is spoken, such as "en". Truncated is set if the model ran out of
// tokens, so that the end of the text is missing.
type Segment = pipeline.Segment

// Transcriber writes down speech.
type Transcriber struct{ model }

// NewTranscriber loads a Whisper checkpoint. The setting language fixes what it would detect, task
// can be "translate", prompt tells it names and spellings, and timestamps cuts even a short
// recording into segments. Its Task lists the rest.
func NewTranscriber(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Transcriber, error) {
	return load[Transcriber](ctx, h, target, "transcribe", options)
}

// Transcribe reads a WAV, FLAC, MP3 or Ogg Vorbis file of up to 4 hours. Segments come as the
// model gets through it, about 30 seconds at a time. Leaving the loop stops the work.
// An error is the last thing that it yields, and matches [host.ErrBadInput] if the file is the cause.
func (t *Transcriber) Transcribe(ctx context.Context, audio []byte, options ...host.RunOption) iter.Seq2[Segment, error] {
	listen := func(ctx context.Context, hear func(Segment)) context.Context {
		heard := 0
		return pipeline.WithSegmentListener(ctx, func(_, index int, s Segment) {
			if index == heard {
				heard++
				hear(s)
			}
		})
	}
	return listenTo(ctx, t.model, listen, "audio", []string{string(audio)}, options)
}
