package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// This file is the stage that turns text into packed rows.

// textsPerShare is few enough to spread a batch over the cores, and enough to be worth a goroutine.
const textsPerShare = 16

// sequence is one row that the network reads.
type sequence struct {
	tokens []tokenizer.Token
	// source is the row of the run's text that it was made from.
	source int
	// prompt counts the tokens at its start that belong to the prompt.
	prompt int
}

// columns has the tensors of one number for each token that a later stage can ask for.
var columns = map[string]func(s *sequence, i int) int{
	"input_ids":      func(s *sequence, i int) int { return s.tokens[i].ID },
	"token_type_ids": func(s *sequence, i int) int { return s.tokens[i].Type },
	"position_ids":   func(_ *sequence, i int) int { return i },
	"token_numbers":  func(_ *sequence, i int) int { return i + 1 },
	"token_sources":  func(s *sequence, _ int) int { return s.source },
	"token_texts":    func(s *sequence, i int) int { return s.tokens[i].Text },
	"token_words":    func(s *sequence, i int) int { return s.tokens[i].Word },
	"token_starts":   func(s *sequence, i int) int { return s.tokens[i].Start },
	"token_ends":     func(s *sequence, i int) int { return s.tokens[i].End },
	"in_prompt":      func(s *sequence, i int) int { return min(max(s.prompt-i, 0), 1) },
}

var offsetsPort = port("offsets", abi.Int64, architecture.Offsets)

func perToken(name string) onnx.ValueInfo { return port(name, abi.Int64, architecture.Tokens) }

func texts(name, axis string) onnx.ValueInfo { return port(name, abi.String, axis) }

// readText loads the tokenizer, and returns the network that reads its tokens.
func (p *Pipeline) readText(head architecture.Head) network {
	m := p.model
	n := m.textNetwork(head)
	p.Tokenizer = m.tokenizer()
	if checkpoint.Get(m.transformer, "do_lower_case", false) {
		p.Tokenizer = p.Tokenizer.Lowercased()
	}
	stated := m.transformer.Size("max_seq_length", p.Tokenizer.MaxLength())
	p.MaxTokens = min(cmp.Or(stated, math.MaxInt32), cmp.Or(n.positions.Count, math.MaxInt32))
	p.Settings = append(p.Settings, "truncate")
	return n
}

// tokenStage packs the sequences that split makes of the inputs. It gives the columns that
// every network takes, and those that the later stages ask for. With no text it gives nothing.
func (p *Pipeline) tokenStage(in ports, positions architecture.Positions, later []Stage, split func(*call) []sequence) Stage {
	names := []string{"input_ids", "token_type_ids", "position_ids"}
	for _, stage := range later {
		for _, port := range stage.File.Graph.Inputs {
			if columns[port.Name] != nil && !slices.Contains(names, port.Name) {
				names = append(names, port.Name)
			}
		}
	}
	var out ports
	for _, name := range names {
		out = append(out, perToken(name))
	}
	vocabulary := math.MaxInt
	if m := p.model; m.family != nil {
		vocabulary = m.config.Size("vocab_size", vocabulary)
	}
	return p.hostStage("prepare", "Tokenize", in, append(out, offsetsPort), func(c *call) {
		if c.args[0] != nil {
			sequences := split(c)
			p.checkIDs(sequences, vocabulary)
			pack(c, sequences, names, positions)
		}
	})
}

// checkIDs cannot run at load, since many sound checkpoints have spare tokens past the model's.
func (p *Pipeline) checkIDs(sequences []sequence, vocabulary int) {
	for _, s := range sequences {
		if i := slices.IndexFunc(s.tokens, func(t tokenizer.Token) bool { return t.ID >= vocabulary }); i >= 0 {
			id := s.tokens[i].ID
			ir.Check(fmt.Errorf("the checkpoint's tokenizer does not fit its model: it gives %q the id %d, and vocab_size is %d", p.Tokenizer.Piece(id), id, vocabulary))
		}
	}
}

func pack(c *call, sequences []sequence, names []string, positions architecture.Positions) {
	offsets := c.outInts("offsets", len(sequences)+1)
	for i := range sequences {
		s := &sequences[i]
		if positions.Last != nil {
			s.tokens = s.tokens[:1+positions.Last(idsOf(s.tokens))]
		}
		offsets[i+1] = offsets[i] + int64(len(s.tokens))
	}
	UsageOf(c.Context()).pack(offsets[len(sequences)])
	for _, name := range names {
		column, number := c.outInts(name, int(offsets[len(sequences)])), columns[name]
		for row := range sequences {
			s, part := &sequences[row], column[offsets[row]:offsets[row+1]]
			if name == "position_ids" && positions.AfterPad {
				numberAfterPad(part, s.tokens, positions.Pad)
				continue
			}
			for i := range part {
				part[i] = int64(number(s, i))
			}
		}
	}
}

func idsOf(tokens []tokenizer.Token) []int64 {
	ids := make([]int64, len(tokens))
	for i, t := range tokens {
		ids[i] = int64(t.ID)
	}
	return ids
}

func numberAfterPad(positions []int64, tokens []tokenizer.Token, pad int) {
	last := pad
	for i, t := range tokens {
		positions[i] = int64(pad)
		if t.ID != pad {
			last++
			positions[i] = int64(last)
		}
	}
}

// eachText makes a sequence of each text, after the prompt if there is one.
func (p *Pipeline) eachText(c *call, texts []string) []sequence {
	sequences, prompt := make([]sequence, len(texts)), p.promptLength(c.prompt)
	c.eachRow(len(texts), textsPerShare, func(row int) error {
		tokens, err := p.fit(c, p.Tokenizer.Tokenize(c.prompt+texts[row]))
		sequences[row] = sequence{tokens, row, min(prompt, len(tokens)-1)}
		return err
	})
	return sequences
}

// promptLength counts a prompt's tokens as sentence-transformers does: with the special
// tokens before it, and without the one that would close it.
func (p *Pipeline) promptLength(prompt string) int {
	if prompt == "" {
		return 0
	}
	tokens := p.Tokenizer.Wrap(p.Tokenizer.Tokenize(prompt))
	if len(tokens) > 0 && p.Tokenizer.IsSpecial(tokens[len(tokens)-1].ID) {
		return len(tokens) - 1
	}
	return len(tokens)
}

// fit adds the special tokens to a text's. If the result would be too long, it cuts the text's
// own tokens where the settings allow it.
func (p *Pipeline) fit(c *call, tokens []tokenizer.Token) ([]tokenizer.Token, error) {
	room := p.MaxTokens - len(p.Tokenizer.Wrap(nil))
	if len(tokens) > room && (!c.truncate || room < 0) {
		return nil, p.tooLong(len(tokens) - room)
	}
	tokens = p.Tokenizer.Wrap(p.cut(tokens, room))
	if len(tokens) == 0 {
		return nil, errors.New("it has no tokens, and this model's tokenizer adds none")
	}
	return tokens, nil
}

// fitPair is fit for two texts. It cuts the longer first, or only the first if keepSecond is set.
func (p *Pipeline) fitPair(c *call, first, second []tokenizer.Token, keepSecond bool) ([]tokenizer.Token, error) {
	room := p.MaxTokens - len(p.Tokenizer.WrapPair(nil, nil))
	a, b := len(first), len(second)
	switch {
	case a+b <= room:
	case !c.truncate || room < 0 || keepSecond && b >= room:
		return nil, p.tooLong(a + b - room)
	case keepSecond:
		a = room - b
	case a <= b:
		a = min(a, room/2)
		b = room - a
	default:
		b = min(b, room/2)
		a = room - b
	}
	return p.Tokenizer.WrapPair(p.cut(first, a), p.cut(second, b)), nil
}

func (p *Pipeline) cut(tokens []tokenizer.Token, most int) []tokenizer.Token {
	excess := max(len(tokens)-most, 0)
	if p.Tokenizer.TruncatesLeft() {
		return tokens[excess:]
	}
	return tokens[:len(tokens)-excess]
}

func (p *Pipeline) tooLong(excess int) error {
	return fmt.Errorf("%w: it has %d tokens, and the model reads %d; shorten it, or set truncate to true", ErrTooLong, p.MaxTokens+excess, p.MaxTokens)
}

// tokenizeAll returns each text's tokens, with no special ones added.
func (p *Pipeline) tokenizeAll(c *call, prefix string, texts []string) [][]tokenizer.Token {
	tokens := make([][]tokenizer.Token, len(texts))
	c.eachRow(len(texts), textsPerShare, func(row int) error {
		tokens[row] = p.Tokenizer.Tokenize(prefix + texts[row])
		return nil
	})
	return tokens
}
