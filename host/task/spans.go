package task

import (
	"context"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
)

// Span is a part of a text: text[Start:End].
type Span struct {
	Text       string
	Start, End int
	Score      float32
}

// Entity is a span with a label, such as a person's name.
type Entity struct {
	Label string
	Span
}

// Tagger finds entities in texts.
type Tagger struct{ model }

// NewTagger loads a classifier of tokens. Its setting is truncate.
func NewTagger(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Tagger, error) {
	return load[Tagger](ctx, h, target, "entities", options)
}

// Entities returns those of each text, in order.
func (t *Tagger) Entities(ctx context.Context, texts []string, options ...host.RunOption) ([][]Entity, error) {
	return collect(ctx, t.model, textRows(texts), nil, options, func(out *outputs, first int) [][]Entity {
		count, found := out.size("row"), make([][]Entity, out.rows)
		labels, spans := column[string](out, "label", count), out.spans(count)
		var text cursor
		for i, row := range column[int64](out, "row", count) {
			if row >= 0 && int(row) < out.rows {
				text.use(texts[first+int(row)])
				found[row] = append(found[row], Entity{labels[i], text.inBytes(spans[i])})
			}
		}
		return found
	})
}

// Answerer finds the answer to a question in a text.
type Answerer struct{ model }

// NewAnswerer loads a model for extractive question answering. Its settings are
// max_answer_len, max_seq_len and doc_stride.
func NewAnswerer(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Answerer, error) {
	return load[Answerer](ctx, h, target, "answer", options)
}

// Answer returns the span of text that answers best. The text may be of any length.
func (a *Answerer) Answer(ctx context.Context, question, text string, options ...host.RunOption) (Span, error) {
	spans, err := collect(ctx, a.model, textRows([]string{text}), inputs{"question": {question}}, options, func(out *outputs, _ int) []Span {
		return out.spans(1)
	})
	if err != nil {
		return Span{}, err
	}
	return (&cursor{text: text}).inBytes(spans[0]), nil
}

// spans returns spans as tensors have them, with offsets in characters and no text.
func (o *outputs) spans(count int) []Span {
	spans, ends, scores := make([]Span, count), column[int64](o, "end", count), column[float32](o, "score", count)
	for i, start := range column[int64](o, "start", count) {
		spans[i] = Span{Start: int(start), End: int(ends[i]), Score: scores[i]}
	}
	return spans
}

// cursor is a place in a text, in bytes and in characters. Spans come in order, so it reads a text once.
type cursor struct {
	text              string
	bytes, characters int
}

func (c *cursor) use(text string) {
	if text != c.text {
		*c = cursor{text: text}
	}
}

func (c *cursor) seek(character int) int {
	if character < c.characters {
		c.bytes, c.characters = 0, 0
	}
	for ; c.characters < character && c.bytes < len(c.text); c.characters++ {
		_, size := utf8.DecodeRuneInString(c.text[c.bytes:])
		c.bytes += size
	}
	return c.bytes
}

func (c *cursor) inBytes(s Span) Span {
	start, end := c.seek(s.Start), c.seek(max(s.Start, s.End))
	return Span{c.text[start:end], start, end, s.Score}
}
