package pipeline

import (
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// unset is the overlap of windows until a user chooses one.
const unset = -1

// answer finds the span of each text that best answers its question. A long text is read in
// windows that overlap, so none of it is dropped.
func answer(p *Pipeline) {
	p.model.needs(p.Name, forSpans)
	n := p.readText(architecture.SpanLogits)
	p.Settings = []string{"max_answer_len", "max_seq_len", "doc_stride"}
	p.defaults.longestAnswer, p.defaults.window, p.defaults.overlap = 15, min(p.MaxTokens, 384), unset

	question, text := texts("question", "1 or n"), texts("text", "1 or n")
	in := ports{
		question, text, port("logits", abi.Float32, architecture.Tokens, 2), offsetsPort,
		perToken("token_sources"), perToken("token_texts"), perToken("token_words"), perToken("token_starts"), perToken("token_ends"),
	}
	out := ports{texts("answer", "n"), port("start", abi.Int64, "n"), port("end", abi.Int64, "n"), port("score", abi.Float32, "n")}
	finish := p.hostStage("finish", "Answer", in, out, finishAnswers)
	prepare := p.tokenStage(ports{question, text}, n.positions, []Stage{finish}, func(c *call) []sequence {
		windows := make([][]sequence, c.paired("question", "text"))
		questions, texts := p.tokenizeAll(c, "", c.strings("question")), p.tokenizeAll(c, "", c.strings("text"))
		p.reserveWindows(c, len(windows), questions, texts)
		c.eachRow(len(windows), textsPerShare, func(row int) (err error) {
			windows[row], err = p.windows(c, row, at(questions, row), at(texts, row))
			return err
		})
		return slices.Concat(windows...)
	})
	p.Stages = []Stage{prepare, n.Stage, finish}
}

// windowRoom returns how many tokens of the text fit in a window with a question, and how many two windows share.
func (p *Pipeline) windowRoom(c *call, question []tokenizer.Token) (room, overlap int) {
	if overlap = c.overlap; overlap == unset {
		overlap = min(c.window/2, 128)
	}
	return c.window - len(question) - len(p.Tokenizer.WrapPair(nil, nil)), overlap
}

func (p *Pipeline) reserveWindows(c *call, rows int, questions, texts [][]tokenizer.Token) {
	var windows, tokens int
	for row := range rows {
		question, text, count := at(questions, row), at(texts, row), 1
		if room, overlap := p.windowRoom(c, question); len(text) > room && room > overlap {
			count = 2 + (len(text)-room-1)/(room-overlap)
		}
		windows, tokens = windows+count, tokens+count*min(len(question)+len(text), c.window)
	}
	p.reserveTokens(c, windows, tokens)
}

func (p *Pipeline) windows(c *call, row int, question, text []tokenizer.Token) (windows []sequence, _ error) {
	room, overlap := p.windowRoom(c, question)
	if len(text) > room && room <= overlap {
		return nil, fmt.Errorf("%w: the question has %d tokens, which leaves %d of max_seq_len = %d for the text, and windows overlap by doc_stride = %d",
			ErrTooLong, len(question), max(room, 0), c.window, overlap)
	}
	for {
		windows = append(windows, sequence{tokens: p.Tokenizer.WrapPair(question, text[:min(room, len(text))]), source: row})
		if len(text) <= room {
			return windows, nil
		}
		text = text[room-overlap:]
	}
}

func finishAnswers(c *call) {
	spans := make([]entity, c.paired("question", "text"))
	offsets, sources := c.ints("offsets"), c.ints("token_sources")
	for i := range len(offsets) - 1 {
		if span, row := bestSpan(c, int(offsets[i]), int(offsets[i+1])), sources[offsets[i]]; span.score > spans[row].score {
			spans[row] = span
		}
	}
	answers, starts, ends, scores := make([]string, len(spans)), c.outInts("start", len(spans)), c.outInts("end", len(spans)), c.outFloats("score", len(spans))
	for row, span := range spans {
		text := at(c.strings("text"), row)
		answers[row] = text[span.start:span.end]
		span = inCharacters(text, []entity{span})[0]
		starts[row], ends[row], scores[row] = int64(span.start), int64(span.end), span.score
	}
	c.outStrings("answer", answers)
}

// bestSpan searches the window between two tokens, and widens what it finds to whole words.
func bestSpan(c *call, from, to int) (span entity) {
	owners, words, logits := c.ints("token_texts")[from:to], c.ints("token_words")[from:to], c.floats("logits")[2*from:2*to]
	inText := func(i int) bool { return i >= 0 && i < len(owners) && owners[i] == 1 }
	probabilities := func(column int) []float32 {
		p := make([]float32, len(owners))
		for i := range p {
			p[i] = float32(math.Inf(-1))
			if inText(i) || i == 0 && owners[i] < 0 { // The opening token stands for "no answer", and takes its share.
				p[i] = logits[2*i+column]
			}
		}
		softmax(p)
		return p
	}
	opens, closes := probabilities(0), probabilities(1)
	first, last := -1, -1
	for i := range owners {
		for j := i; inText(j) && j-i < c.longestAnswer; j++ {
			if score := opens[i] * closes[j]; score > span.score {
				first, last, span.score = i, j, score
			}
		}
	}
	if first < 0 {
		return span
	}
	for inText(first-1) && words[first-1] == words[first] {
		first--
	}
	for inText(last+1) && words[last+1] == words[last] {
		last++
	}
	span.start, span.end = int(c.ints("token_starts")[from+first]), int(c.ints("token_ends")[from+last])
	return span
}
