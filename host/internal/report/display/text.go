// Package display takes text and plans, and gives what is safe to show a person: escaped text
// for a terminal, and a drawing for a browser.
package display

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes whatever a terminal would obey rather than show.
func Printable(text string) string {
	var escaped strings.Builder
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(char) && char != utf8.RuneError {
			escaped.WriteRune(char)
		} else {
			escaped.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return escaped.String()
}
