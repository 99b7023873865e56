// Package detokenize turns pieces back into text, one piece at a time, by the decoders that
// package spec describes. What a later piece could change is held back, so the text never
// depends on how the pieces arrive. Package tokenizer calls it.
package detokenize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/text/pattern"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

// Decoder is the steps that pieces go through.
type Decoder []step

// step returns a sink that gives to next what it makes of each piece.
type step func(next func(string)) sink

// sink takes the pieces of one text. end, unless it is nil, gives up what was held back.
type sink struct {
	add func(piece string)
	end func()
}

// Start begins a text, whose parts go to emit. Call add for each piece, and then end.
func (d Decoder) Start(emit func(string)) (add func(piece string), end func()) {
	var ends []func()
	for _, step := range slices.Backward(d) {
		s := step(emit)
		if emit = s.add; s.end != nil {
			ends = append(ends, s.end)
		}
	}
	return emit, func() {
		for _, end := range slices.Backward(ends) {
			end()
		}
	}
}

// New builds the decoder of tokenizer.json.
func New(stages spec.Stages) (d Decoder, err error) {
	if stages == nil {
		return Decoder{each(spaced)}, nil
	}
	fused := false // the pieces that arrive are parts of a single one
	for _, s := range stages {
		switch {
		case s.Type == "Fuse":
			fused = true
			continue
		case fused && s.Type == "Strip" && s.Stop == 0 && s.Content != "":
			d = append(d, stripStart(s.Content, s.Start))
			continue
		case fused:
			d = append(d, gather)
		}
		step, err := newStep(s)
		if err != nil {
			return nil, fmt.Errorf("%.40q: %w", s.Type, err)
		}
		d, fused = append(d, step), s.Type == "ByteLevel"
	}
	return d, nil
}

func newStep(s spec.Stage) (step, error) {
	switch s.Type {
	case "ByteLevel":
		return byteLevel, nil
	case "ByteFallback":
		return byteFallback, nil
	case "WordPiece":
		return wordPiece(spec.Or(s.Prefix, "##"), spec.Or(s.Cleanup, true)), nil
	case "BPEDecoder":
		return endOfWord(spec.Or(s.Suffix, "</w>")), nil
	case "CTC":
		return ctc(spec.Or(s.PadToken, "<pad>"), spec.Or(s.WordDelimiter, "|"), spec.Or(s.Cleanup, true)), nil
	case "Metaspace":
		scheme, err := s.Scheme()
		return metaspace(s.Replacement, scheme != "never"), err
	case "Replace":
		p, err := pattern.New(s.Pattern)
		return replace(p, s.Content), err
	case "Strip":
		if s.Content == "" {
			return nil, errors.New("the content is empty")
		}
		return strip(s.Content, s.Start, s.Stop), nil
	}
	return nil, errors.New("the type is not supported")
}

// each changes every piece by itself.
func each(change func(piece string, first bool) string) step {
	return func(next func(string)) sink {
		first := true
		return sink{add: func(piece string) {
			next(change(piece, first))
			first = false
		}}
	}
}

func spaced(piece string, first bool) string {
	if first {
		return piece
	}
	return " " + piece
}

// gather joins all pieces, for a step that must see them as one.
func gather(next func(string)) sink {
	var all strings.Builder
	return sink{func(piece string) { all.WriteString(piece) }, func() { next(all.String()) }}
}

func wordPiece(prefix string, cleans bool) step {
	return each(func(piece string, first bool) string {
		if rest, continues := strings.CutPrefix(piece, prefix); continues && !first {
			piece = rest
		} else {
			piece = spaced(piece, first)
		}
		if cleans {
			return cleanUp(piece)
		}
		return piece
	})
}

// cleanUp removes the space before punctuation and English contractions.
func cleanUp(piece string) string {
	for _, change := range [...][2]string{
		{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"}, {" 'm", "'m"},
		{" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
	} {
		piece = strings.ReplaceAll(piece, change[0], change[1])
	}
	return piece
}

func metaspace(mark string, prepended bool) step {
	return each(func(piece string, first bool) string {
		if first && prepended {
			return strings.ReplaceAll(piece, mark, "")
		}
		return strings.ReplaceAll(piece, mark, " ")
	})
}

func replace(p pattern.Pattern, content string) step {
	return each(func(piece string, _ bool) string {
		var out strings.Builder
		copied := 0
		for _, match := range p(nil, []byte(piece)) {
			out.WriteString(piece[copied:match.Start])
			out.WriteString(content)
			copied = match.End
		}
		return out.String() + piece[copied:]
	})
}

func strip(content string, start, stop int) step {
	return each(func(piece string, _ bool) string {
		for n := 0; n < start && strings.HasPrefix(piece, content); n++ {
			piece = piece[len(content):]
		}
		for n := 0; n < stop && strings.HasSuffix(piece, content); n++ {
			piece = piece[:len(piece)-len(content)]
		}
		return piece
	})
}

// stripStart is strip for a piece that arrives in parts.
func stripStart(content string, count int) step {
	return func(next func(string)) sink {
		left := count
		return sink{add: func(part string) {
			for ; left > 0 && strings.HasPrefix(part, content); left-- {
				part = part[len(content):]
			}
			if part != "" {
				left = 0
				next(part)
			}
		}}
	}
}

// endOfWord turns a suffix into a space, except in the last piece.
func endOfWord(suffix string) step {
	return func(next func(string)) sink {
		var held *string
		release := func(space string) {
			if held != nil {
				next(strings.ReplaceAll(*held, suffix, space))
			}
		}
		return sink{func(piece string) {
			release(" ")
			held = &piece
		}, func() { release("") }}
	}
}

// ctc drops repeats and padding, which a speech model gives for a sound that lasts.
func ctc(pad, delimiter string, cleans bool) step {
	return func(next func(string)) sink {
		previous := ""
		return sink{add: func(piece string) {
			if piece == previous {
				return
			}
			previous = piece
			if piece = strings.ReplaceAll(piece, pad, ""); cleans {
				piece = strings.ReplaceAll(cleanUp(piece), delimiter, " ")
			}
			if piece != "" {
				next(piece)
			}
		}}
	}
}
