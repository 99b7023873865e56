package literal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ParseJSON keeps numbers as text, so that 64-bit integers stay exact. An array of objects,
// as pandas writes records, becomes an object of arrays.
func ParseJSON(text string) (any, error) {
	literal, err := parseJSONAt(1, text)
	if rows, nested := literal.([]any); nested && err == nil {
		return byKey(rows, func(row int) string { return fmt.Sprint("item ", row) })
	}
	return literal, err
}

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

// checkKeys refuses an object that has a key twice, since decoding would keep only the last.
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

// ParseJSONLines returns an array with a row for each line or, if the lines are objects,
// an object of such arrays.
func ParseJSONLines(text string) (any, error) {
	rows, lines := []any{}, []int{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		row, err := ParseJSONLine(i+1, line)
		if err != nil {
			return nil, err
		}
		rows, lines = append(rows, row), append(lines, i+1)
	}
	return byKey(rows, func(row int) string { return fmt.Sprint("line ", lines[row]) })
}

// ParseJSONLine parses the line of a given number in a file of JSON Lines.
func ParseJSONLine(number int, line string) (any, error) {
	row, err := parseJSONAt(number, line)
	if err != nil && !strings.Contains(err.Error(), " at line ") {
		err = fmt.Errorf("line %d is not one whole value: %w", number, err)
	}
	return row, err
}

// byKey turns rows that are objects into an object of columns, and returns other rows as they are.
func byKey(rows []any, name func(row int) string) (any, error) {
	columns := map[string]any{}
	for i, row := range rows {
		record, _ := row.(map[string]any)
		for key, value := range record {
			column, _ := columns[key].([]any)
			columns[key] = append(column, value)
		}
		for key, column := range columns {
			if len(column.([]any)) != i+1 {
				return nil, fmt.Errorf("%s and the first differ in whether they have the key %q", name(i), key)
			}
		}
	}
	if len(columns) > 0 {
		return columns, nil
	}
	return rows, nil
}
