package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// parseJSON keeps numbers as text, so that 64-bit integers stay exact.
func parseJSON(text string) (any, error) { return parseJSONAt(1, text) }

func parseJSONAt(firstLine int, text string) (literal any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&literal)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:syntax.Offset]
		line, column := firstLine+strings.Count(before, "\n"), len(before)-1-strings.LastIndex(before, "\n")
		at := max(len(before)-1, 0)
		return nil, fmt.Errorf("invalid JSON at line %d, column %d: %s", line, column, explainJSON(syntax, text[:at], text[at:]))
	} else if err != nil {
		return nil, errors.New("the JSON is empty or ends early")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the JSON value: a file with one value a line must end in .jsonl")
	}
	if _, keyed := literal.(map[string]any); keyed {
		return literal, checkKeys(text)
	}
	return literal, nil
}

// explainJSON names what people write that JSON does not allow.
func explainJSON(err error, valid, rest string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }
	switch {
	case starts("NaN"), starts("Inf"):
		return `JSON has no NaN or infinity: write "NaN", "Infinity" or "-Infinity", in quotes`
	case starts("//"), starts("/*"), starts("#"):
		return "JSON has no comments"
	case starts("`"):
		return "remove the Markdown fence"
	case starts("'"), starts("“"):
		return `JSON has only straight double quotes, as in "a"`
	case (starts("]") || starts("}")) && strings.HasSuffix(strings.TrimSpace(valid), ","):
		return "remove the comma after the last item"
	}
	return err.Error()
}

// checkKeys refuses a valid object that has a key twice, of which decoding keeps the last.
func checkKeys(object string) error {
	decoder := json.NewDecoder(strings.NewReader(object))
	_, err := decoder.Token()
	for seen := map[json.Token]bool{}; err == nil && decoder.More(); {
		key, _ := decoder.Token()
		if seen[key] {
			return fmt.Errorf("the JSON has the key %q twice", key)
		}
		seen[key], err = true, decoder.Decode(new(json.RawMessage))
	}
	return err
}

// parseJSONLines returns an array with a row for each line or, if the lines are objects,
// an object of such arrays.
func parseJSONLines(text string) (any, error) {
	rows, columns := []any{}, map[string]any{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		row, err := parseJSONAt(i+1, line)
		if err != nil && !strings.Contains(err.Error(), " at line ") {
			err = fmt.Errorf("line %d is not one whole value: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		record, _ := row.(map[string]any)
		for key, value := range record {
			column, _ := columns[key].([]any)
			columns[key] = append(column, value)
		}
		rows = append(rows, row)
		for key, column := range columns {
			if len(column.([]any)) != len(rows) {
				return nil, fmt.Errorf("line %d and the first differ in whether they have the key %q", i+1, key)
			}
		}
	}
	if len(columns) > 0 {
		return columns, nil
	}
	return rows, nil
}
