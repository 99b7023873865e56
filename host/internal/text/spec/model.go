package spec

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Model says how a word is cut into the pieces of a vocabulary.
type Model struct {
	Type         string     `json:"type"`
	Vocabulary   Vocabulary `json:"vocab"`
	Merges       []Merge    `json:"merges"`
	Unknown      *string    `json:"unk_token"`
	UnknownID    *int       `json:"unk_id"`
	Prefix       *string    `json:"continuing_subword_prefix"`
	Suffix       string     `json:"end_of_word_suffix"`
	MaxWordRunes *int       `json:"max_input_chars_per_word"`
	Dropout      float64    `json:"dropout"`
	FuseUnknown  bool       `json:"fuse_unk"`
	ByteFallback bool       `json:"byte_fallback"`
	IgnoreMerges bool       `json:"ignore_merges"`
}

// UnmarshalJSONFrom refuses a key that it does not know, since that might change the ids.
func (m *Model) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type keys Model
	return json.UnmarshalDecode(d, (*keys)(m), json.RejectUnknownMembers(true))
}

// inferType serves old files, which do not name the model.
func (m *Model) inferType() {
	switch {
	case m.Type != "":
	case m.Merges != nil:
		m.Type = "BPE"
	case m.Vocabulary.Scored:
		m.Type = "Unigram"
	case m.MaxWordRunes != nil:
		m.Type = "WordPiece"
	default:
		m.Type = "WordLevel"
	}
}

// Vocabulary lists a model's pieces.
type Vocabulary struct {
	Entries []Entry
	Scored  bool
}

// Entry is one piece of a vocabulary.
type Entry struct {
	Piece string
	ID    int
	Score float64
	exact float64 // the score as Python reads it; see rustFloat
}

func (v *Vocabulary) add(piece string, score float64) {
	v.append(Entry{piece, len(v.Entries), score, score})
}

// append doubles the room. The built-in would copy a large vocabulary about five times over.
func (v *Vocabulary) append(entry Entry) {
	if len(v.Entries) == cap(v.Entries) {
		v.Entries = slices.Grow(v.Entries, len(v.Entries))
	}
	v.Entries = append(v.Entries, entry)
}

// UnmarshalJSONFrom reads {piece: id, …} or [[piece, score], …]. It goes token by token,
// because this is most of the time that loading takes.
func (v *Vocabulary) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	open, err := d.ReadToken()
	if err != nil {
		return err
	}
	*v = Vocabulary{Scored: open.Kind() == '['}
	if !v.Scored && open.Kind() != '{' {
		return errors.New("expected an object or a list")
	}
	r := reader{Decoder: d}
	for r.err == nil && d.PeekKind() != '}' && d.PeekKind() != ']' {
		if v.Scored {
			r.token('[')
			piece, number := r.string(), r.number()
			exact, err := strconv.ParseFloat(string(number), 64)
			r.fail(err)
			v.append(Entry{piece, len(v.Entries), rustFloat(number, exact), exact})
			r.token(']')
		} else {
			v.append(Entry{Piece: r.string(), ID: r.int()})
		}
	}
	if r.err == nil {
		_, r.err = d.ReadToken()
	}
	return r.err
}

// rustFloat reads a number as Hugging Face's tokenizers does: it divides the digits by a power
// of ten, which rounds twice. The last bit decides between two ways to cut a word that tie.
func rustFloat(number []byte, exact float64) float64 {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(number, []byte("-")), []byte("."))
	digits, err := strconv.ParseUint(string(whole)+string(fraction), 10, 64)
	if err != nil {
		return exact
	}
	return math.Copysign(float64(digits)/math.Pow10(len(fraction)), exact)
}

// Merge is two pieces that BPE joins.
type Merge [2]string

// UnmarshalJSONFrom reads "left right" or [left, right].
func (m *Merge) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	r := reader{Decoder: d}
	if d.PeekKind() == '"' {
		r.fail(m.parse(r.string()))
		return r.err
	}
	r.token('[')
	*m = Merge{r.string(), r.string()}
	r.token(']')
	return r.err
}

func (m *Merge) parse(line string) error {
	if strings.Count(line, " ") != 1 {
		return fmt.Errorf("expected two pieces with a space between, got %.40q", line)
	}
	m[0], m[1], _ = strings.Cut(line, " ")
	return nil
}

// reader reads JSON tokens of given kinds, and does nothing after its first error.
type reader struct {
	*jsontext.Decoder
	err error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) token(kind jsontext.Kind) (token jsontext.Token) {
	if r.err == nil {
		token, r.err = r.ReadToken()
		r.expect(kind, token.Kind())
	}
	return token
}

func (r *reader) string() string {
	if token := r.token('"'); r.err == nil {
		return token.String()
	}
	return ""
}

func (r *reader) number() (value jsontext.Value) {
	if r.err == nil {
		value, r.err = r.ReadValue()
		r.expect('0', value.Kind())
	}
	return value
}

func (r *reader) int() int {
	n, err := strconv.Atoi(string(r.number()))
	r.fail(err)
	return n
}

func (r *reader) expect(want, got jsontext.Kind) {
	if r.err == nil && got != want {
		r.err = fmt.Errorf("expected %v, got %v", want, got)
	}
}
