package decode

import "strings"

// Stops ends a growing text before the first of some strings, and holds back what could be the
// start of one.
type Stops struct {
	Strings []string
	held    string
}

// Add takes more of the text. It returns what can now be shown, and whether the text has ended.
// The result does not depend on how the text is cut into pieces.
func (s *Stops) Add(piece string) (shown string, stopped bool) {
	text := s.held + piece
	start, end := len(text), len(text)+1
	for _, stop := range s.Strings { // The one that is complete first counts, and of those the longest.
		if i := strings.Index(text, stop); i >= 0 && (i+len(stop) < end || i+len(stop) == end && i < start) {
			start, end = i, i+len(stop)
		}
	}
	if end <= len(text) {
		s.held = ""
		return text[:start], true
	}
	for _, stop := range s.Strings {
		for i := max(len(text)-len(stop)+1, 0); i < start; i++ {
			if strings.HasPrefix(stop, text[i:]) {
				start = i
			}
		}
	}
	s.held = text[start:]
	return text[:start], false
}

// Flush returns what is held back, for a text that has ended for another reason.
func (s *Stops) Flush() string { return s.held }
