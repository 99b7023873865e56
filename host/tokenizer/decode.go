package tokenizer

import "strings"

// Decode returns the text of some tokens. It skips an id that no token has. To leave the special
// tokens out too, pass slices.DeleteFunc(ids, t.IsSpecial).
func (t *Tokenizer) Decode(ids []int) string {
	d := t.NewDecoder()
	for _, id := range ids {
		d.push(id)
	}
	return d.Flush()
}

// Decoder decodes tokens as a model writes them. What it returns is always whole characters, and
// adds up to what Decode gives for the same ids. It serves one goroutine at a time.
type Decoder struct {
	tokenizer *Tokenizer
	add       func(piece string)
	end       func()
	text      strings.Builder
}

// NewDecoder returns a decoder at the start of a text. Many tokenizers drop a space there, so to
// continue a prompt, first Add the prompt's tokens and discard their text.
func (t *Tokenizer) NewDecoder() *Decoder {
	d := &Decoder{tokenizer: t}
	d.start()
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
	d.start()
	return d.take()
}

func (d *Decoder) start() {
	d.add, d.end = d.tokenizer.decoder.Start(func(text string) { d.text.WriteString(text) })
}

func (d *Decoder) push(id int) {
	piece, ok := d.tokenizer.added.spelling[id]
	if !ok {
		piece, ok = d.tokenizer.model.Piece(id)
	}
	if ok {
		d.add(piece)
	}
}

func (d *Decoder) take() string {
	defer d.text.Reset()
	return d.text.String()
}
