package tokenizer

import (
	"strings"
	"unicode/utf8"
)

// Decode returns the text of some tokens. It skips an id that no token has. To leave the special
// tokens out too, pass slices.DeleteFunc(ids, t.IsSpecial).
func (t *Tokenizer) Decode(ids []int) string {
	d := t.NewDecoder()
	for _, id := range ids {
		d.push(id)
	}
	return d.Flush()
}

// Bytes returns what a token adds in the middle of a text, which may be a part of a character.
// It returns nil if no token has the id.
func (t *Tokenizer) Bytes(id int) []byte {
	if piece, ok := t.spelling(id); ok {
		return t.spell(piece)
	}
	return nil
}

func (t *Tokenizer) spelling(id int) (string, bool) {
	if piece, ok := t.added.spelling[id]; ok {
		return piece, true
	}
	return t.model.Piece(id)
}

// Decoder decodes tokens as a model writes them. What it returns is always whole characters, and
// adds up to what Decode gives for the same ids. It serves one goroutine at a time.
type Decoder struct {
	tokenizer *Tokenizer
	add       func(piece string)
	end       func()
	text      strings.Builder
	skip      int // characters of the prompt that have yet to come out
}

// NewDecoder returns a decoder of the text that follows a prompt, or starts afresh if there is
// none. The difference is often a space, which many tokenizers drop at the start of a text.
func (t *Tokenizer) NewDecoder(prompt ...int) *Decoder {
	d := &Decoder{tokenizer: t}
	d.start()
	if len(prompt) > 0 {
		d.skip = utf8.RuneCountInString(t.Decode(prompt))
	}
	for _, id := range prompt {
		d.push(id)
	}
	return d
}

// Add takes the next token, and returns the text that no later token can change. That may be none.
func (d *Decoder) Add(id int) string {
	d.push(id)
	return d.take()
}

// Flush ends the text, and returns what was held back. The next token starts another text.
func (d *Decoder) Flush() string {
	d.end()
	text := d.take()
	d.start()
	return text
}

func (d *Decoder) start() {
	d.skip = 0
	d.add, d.end = d.tokenizer.decoder.Start(func(text string) { d.text.WriteString(text) })
}

func (d *Decoder) push(id int) {
	if piece, ok := d.tokenizer.spelling(id); ok {
		d.add(piece)
	}
}

func (d *Decoder) take() string {
	text := d.text.String()
	d.text.Reset()
	for ; d.skip > 0 && text != ""; d.skip-- {
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return text
}
