package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
)

const (
	maxNesting = 100
	// Two bytes of JSON can become a struct, so the items outside tensors are bounded.
	maxItems = 1 << 16
	// dataDepth is that of a tensor's elements: in an array, in an input, in inputs, in the body.
	dataDepth = 4
)

// The floats that JSON lacks. Replies quote them, and requests may.
const nan, infinity, minusInfinity = "NaN", "Infinity", "-Infinity"

func unmarshal(text []byte, into any) error {
	text, err := prescan(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return inference.Invalid("invalid JSON at byte %d: %v", syntax.Offset, err)
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return inference.Invalid("expected %s in the JSON's %q, got %.40s", nameOf(mismatch.Type), "."+mismatch.Field, mismatch.Value)
	} else if err != nil {
		return inference.Invalid("%v", err)
	}
	return nil
}

func nameOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "an array"
	}
	return t.Kind().String()
}

// prescan enforces the limits before anything is allocated. It also quotes a bare NaN or
// Infinity, as Python writes them. It leaves the syntax to the parser.
func prescan(text []byte) ([]byte, error) {
	var quoted []byte
	depth, items, copied := 0, 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '[', '{':
			depth++
			if depth > maxNesting {
				return nil, inference.Invalid("the JSON is nested more than %d deep", maxNesting)
			}
		case ']', '}':
			depth--
		case ',', ':':
			if depth < dataDepth || text[i] == ':' {
				items++
				if items > maxItems {
					return nil, inference.Invalid("the JSON has more than %d items outside its tensors", maxItems)
				}
			}
		case 'N', 'I', '-':
			for _, word := range [...]string{nan, infinity, minusInfinity} {
				if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
					quoted = append(append(append(append(quoted, text[copied:i]...), '"'), word...), '"')
					copied, i = end, end-1
					break
				}
			}
		}
	}
	if quoted != nil {
		text = append(quoted, text[copied:]...)
	}
	return text, nil
}

// closingQuote returns where the string that opens at start ends, or else the text does.
func closingQuote(text []byte, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
