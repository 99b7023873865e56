// Package spec reads the files that describe a tokenizer. It takes tokenizer.json, a
// checkpoint's folder or GGUF's metadata, and gives the description in the terms of tokenizer.json.
// Package tokenizer calls it, and has the packages beside it build each stage.
package spec

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tokenizer is tokenizer.json without its truncation and padding, which only record the last
// call that was made before the file was saved.
type Tokenizer struct {
	Version       string       `json:"version"`
	Added         []AddedToken `json:"added_tokens"`
	Normalizer    Stages       `json:"normalizer"`
	PreTokenizer  Stages       `json:"pre_tokenizer"`
	Model         Model        `json:"model"`
	PostProcessor Stages       `json:"post_processor"`
	Decoder       Stages       `json:"decoder"`
	Settings      Settings     `json:"-"`
}

// Settings are what only tokenizer_config.json says.
type Settings struct {
	MaxLength     int // or 0
	TruncatesLeft bool
	NoTypes       bool // the model is not given token types
	PlainSpecials bool // special tokens in a text are only text
	// Roles has the special tokens by the names of their parts, such as "bos_token".
	Roles map[string]string
}

// AddedToken is a token that is found in the text before the model sees it.
type AddedToken struct {
	ID         int    `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	StripLeft  bool   `json:"lstrip"`
	StripRight bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`
}

// Parse reads tokenizer.json.
func Parse(content []byte) (*Tokenizer, error) {
	t := new(Tokenizer)
	if err := unmarshal(content, t); err != nil {
		return nil, err
	}
	if t.Version != "" && t.Version != "1.0" {
		return nil, fmt.Errorf("the version is %q, and only 1.0 is supported", t.Version)
	}
	if len(t.Model.Vocabulary.Entries) == 0 {
		return nil, errors.New("the model has no vocab")
	}
	t.Model.inferType()
	return t, nil
}

var byteOrderMark = []byte("\ufeff")

// unmarshal lets the last of two equal keys win, as Python and Rust do.
func unmarshal(content []byte, v any) error {
	err := json.Unmarshal(bytes.TrimPrefix(content, byteOrderMark), v, jsontext.AllowDuplicateNames(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		switch {
		case errors.Is(err, json.ErrUnknownName):
			return fmt.Errorf("the key %q is not supported", wrong.JSONPointer)
		case wrong.Err != nil:
			return fmt.Errorf("%q: %w", wrong.JSONPointer, wrong.Err)
		}
		return fmt.Errorf("%q has a value of the wrong type", wrong.JSONPointer)
	}
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON at byte %d: %w", wrong.ByteOffset, wrong.Err)
	}
	return err
}

// Or returns the value of a key, or its default if the key is absent or null.
func Or[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}
