package spec

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Stages are normalisers, pre-tokenizers, post-processors or decoders that run in turn. A
// Sequence in the file is replaced by its members.
type Stages []Stage

// Stage has the keys of every type of stage. Type says which of them count.
type Stage struct {
	Type string `json:"type"`

	CleanText    *bool `json:"clean_text"` // BertNormalizer
	SplitChinese *bool `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    *bool `json:"lowercase"`

	StripLeft  bool   `json:"strip_left"` // the normaliser Strip
	StripRight bool   `json:"strip_right"`
	Prepend    string `json:"prepend"`
	CharsMap   []byte `json:"precompiled_charsmap"`

	Pattern  Pattern `json:"pattern"` // Replace and Split
	Content  string  `json:"content"`
	Behavior string  `json:"behavior"`
	Invert   bool    `json:"invert"`

	Delimiter        string `json:"delimiter"`
	IndividualDigits bool   `json:"individual_digits"`
	Length           *int   `json:"length"`

	AddPrefixSpace *bool `json:"add_prefix_space"` // ByteLevel
	TrimOffsets    *bool `json:"trim_offsets"`
	UseRegex       *bool `json:"use_regex"`

	Replacement   string `json:"replacement"` // Metaspace
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool  `json:"split"`
	StrRep        string `json:"str_rep"` // old files repeat the replacement here

	Class         NamedID            `json:"cls"` // post-processors
	Separator     NamedID            `json:"sep"`
	Single        []Slot             `json:"single"`
	Pair          []Slot             `json:"pair"`
	SpecialTokens map[string]Special `json:"special_tokens"`

	Prefix        *string `json:"prefix"` // decoders
	Suffix        *string `json:"suffix"`
	Cleanup       *bool   `json:"cleanup"`
	Start         int     `json:"start"`
	Stop          int     `json:"stop"`
	PadToken      *string `json:"pad_token"`
	WordDelimiter *string `json:"word_delimiter_token"`

	Normalizers   []Stages `json:"normalizers"` // Sequence
	PreTokenizers []Stages `json:"pretokenizers"`
	Processors    []Stages `json:"processors"`
	Decoders      []Stages `json:"decoders"`
}

// UnmarshalJSONFrom refuses a key that it does not know, since that might change the ids.
func (s *Stages) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var stage *Stage
	if err := json.UnmarshalDecode(d, &stage, json.RejectUnknownMembers(true)); err != nil || stage == nil {
		return err
	}
	*s = Stages{*stage}
	if stage.Type == "Sequence" {
		*s = slices.Concat(slices.Concat(stage.Normalizers, stage.PreTokenizers, stage.Processors, stage.Decoders)...)
	}
	return nil
}

// Has reports whether one of the stages is of a type.
func (s Stages) Has(kind string) bool {
	return slices.ContainsFunc(s, func(stage Stage) bool { return stage.Type == kind })
}

// Scheme returns where a Metaspace puts a space before the text: always, first or never.
func (s Stage) Scheme() (string, error) {
	switch {
	case s.PrependScheme == "never", s.PrependScheme == "" && !Or(s.AddPrefixSpace, true):
		return "never", nil
	case !Or(s.AddPrefixSpace, true):
		return "", fmt.Errorf("add_prefix_space is false, but prepend_scheme is %q", s.PrependScheme)
	case s.PrependScheme == "", s.PrependScheme == "always":
		return "always", nil
	case s.PrependScheme == "first":
		return "first", nil
	}
	return "", fmt.Errorf("the prepend_scheme %q is not supported", s.PrependScheme)
}

// Pattern is a literal string or a regular expression.
type Pattern struct{ String, Regex *string }

// Slot is one place in a template: a text, A or B, or a special token.
type Slot struct{ Sequence, SpecialToken *SlotName }

// SlotName says what fills a slot, and the type that its tokens get.
type SlotName struct {
	Name string `json:"id"`
	Type int    `json:"type_id"`
}

// Special is what a special token of a template stands for.
type Special struct {
	Name   string   `json:"id"`
	IDs    []int    `json:"ids"`
	Tokens []string `json:"tokens"`
}

// NamedID is a token, which the file gives as [piece, id].
type NamedID struct {
	Piece string
	ID    *int // or nil, to look the piece up
}

// UnmarshalJSONFrom reads [piece, id].
func (n *NamedID) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	r := reader{Decoder: d}
	r.token('[')
	*n = NamedID{r.string(), new(r.int())}
	r.token(']')
	return r.err
}
