package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/text/segment"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
)

// Wrap returns a copy of a text's tokens with the special tokens that the model expects around
// them. The length of Wrap(nil) is how many those are.
func (t *Tokenizer) Wrap(tokens []Token) []Token { return t.fill(t.processor.single, tokens, nil) }

// WrapPair is Wrap for a model that takes two texts, such as a question and a passage.
func (t *Tokenizer) WrapPair(first, second []Token) []Token {
	return t.fill(t.processor.pair, first, second)
}

func (t *Tokenizer) fill(template []slot, first, second []Token) []Token {
	tokens := make([]Token, 0, len(template)+len(first)+len(second))
	for _, s := range template {
		if t.settings.NoTypes {
			s.kind = 0
		}
		if s.text == noText {
			tokens = append(tokens, Token{ID: s.id, Type: s.kind, Word: -1, Text: noText})
			continue
		}
		for _, token := range [...][]Token{first, second}[s.text] {
			token.Type, token.Text = s.kind, s.text
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// processor is the post_processor of tokenizer.json.
type processor struct {
	single, pair []slot
	trims        []trim
}

// slot is a place in a template: a text, or else the special token with an id.
type slot struct{ text, id, kind int }

const noText = -1

// lookUp returns the id of a piece.
type lookUp func(piece string) (int, bool)

func newProcessor(stages spec.Stages, idOf lookUp) (p processor, err error) {
	for _, s := range stages {
		if (s.Type == "ByteLevel" || s.Type == "RobertaProcessing") && spec.Or(s.TrimOffsets, true) {
			p.trims = append(p.trims, trim{keepsFirstSpace: spec.Or(s.AddPrefixSpace, true)})
		}
		if s.Type == "ByteLevel" {
			continue
		}
		if p.single != nil {
			return p, fmt.Errorf("%.40q after another that adds special tokens is not supported", s.Type)
		}
		if p.single, p.pair, err = templates(s, idOf); err != nil {
			return p, fmt.Errorf("%.40q: %w", s.Type, err)
		}
	}
	if p.single == nil {
		p.single, p.pair = []slot{{text: 0}}, []slot{{text: 0}, {text: 1, kind: 1}}
	}
	return p, nil
}

func templates(s spec.Stage, idOf lookUp) (single, pair []slot, err error) {
	if s.Type == "TemplateProcessing" {
		if single, err = parseTemplate(s.Single, "A", s.SpecialTokens, idOf); err == nil {
			pair, err = parseTemplate(s.Pair, "AB", s.SpecialTokens, idOf)
		}
		return single, pair, err
	}
	if s.Type != "BertProcessing" && s.Type != "RobertaProcessing" {
		return nil, nil, errors.New("the type is not supported")
	}
	class, err := specialSlot(s.Class, idOf)
	if err != nil {
		return nil, nil, err
	}
	separator, err := specialSlot(s.Separator, idOf)
	single = []slot{class, {text: 0}, separator}
	if s.Type == "BertProcessing" {
		return single, append(single, slot{text: 1, kind: 1}, slot{noText, separator.id, 1}), err
	}
	return single, append(single, separator, slot{text: 1}, separator), err
}

func specialSlot(token spec.NamedID, idOf lookUp) (slot, error) {
	if token.ID != nil && *token.ID >= 0 {
		return slot{text: noText, id: *token.ID}, nil
	}
	id, ok := idOf(token.Piece)
	if !ok {
		return slot{}, fmt.Errorf("the special token %.40q has no id", token.Piece)
	}
	return slot{text: noText, id: id}, nil
}

// parseTemplate reads a template of the texts whose letters are given.
func parseTemplate(places []spec.Slot, letters string, specials map[string]spec.Special, idOf lookUp) ([]slot, error) {
	template := []slot{}
	for _, place := range places {
		switch text, special := place.Sequence, place.SpecialToken; {
		case text != nil && len(text.Name) == 1 && strings.Contains(letters, text.Name):
			template = append(template, slot{text: strings.Index(letters, text.Name), kind: text.Type})
		case special == nil:
			return nil, errors.New("a template has a place that is neither a special token nor one of its texts")
		case specials[special.Name].IDs != nil:
			for _, id := range specials[special.Name].IDs {
				template = append(template, slot{noText, id, special.Type})
			}
		default:
			s, err := specialSlot(spec.NamedID{Piece: special.Name}, idOf)
			if err != nil {
				return nil, err
			}
			template = append(template, slot{noText, s.id, special.Type})
		}
	}
	return template, nil
}

// trim takes the spaces at a token's ends out of its offsets.
type trim struct {
	keepsFirstSpace bool // a space before the first word was added, so the offsets do not hold it
}

func (t trim) apply(token *Token, spelling, text string, first bool) {
	isSpace := func(r rune) bool { return r == segment.ByteAlphabet[' '] || unicode.IsSpace(r) }
	leading := utf8.RuneCountInString(strings.TrimSuffix(spelling, strings.TrimLeftFunc(spelling, isSpace)))
	trailing := utf8.RuneCountInString(strings.TrimPrefix(spelling, strings.TrimRightFunc(spelling, isSpace)))
	if t.keepsFirstSpace && leading == 1 && (first || token.Start == 0) {
		leading = 0
	}
	for ; leading > 0 && token.Start < token.End; leading-- {
		_, size := utf8.DecodeRuneInString(text[token.Start:])
		token.Start += size
	}
	end := token.End
	for ; trailing > 0 && end > 0; trailing-- {
		_, size := utf8.DecodeLastRuneInString(text[:end])
		end -= size
	}
	if trailing == 0 {
		token.End = max(end, token.Start)
	}
}
