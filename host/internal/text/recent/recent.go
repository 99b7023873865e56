// Package recent knows the characters that Hugging Face's tokenizers has in a class, and that
// are too new for package unicode. Packages pattern and segment ask it in that one's place.
package recent

import (
	"sort"
	"unicode"
)

// run maps each character from first to last to one other.
type run struct{ first, last, to rune }

func lookUp(runs []run, r rune) rune {
	if r < runs[0].first {
		return r
	}
	if i := sort.Search(len(runs), func(i int) bool { return runs[i].last >= r }); i < len(runs) && runs[i].first <= r {
		return runs[i].to
	}
	return r
}

// StandIn returns r or, if it is new, an old character of the same category that lies near it.
func StandIn(r rune) rune { return lookUp(standIns[:], r) }

// ToLower is unicode.ToLower.
func ToLower(r rune) rune { return lookUp(lowerCases[:], unicode.ToLower(r)) }

// IsNumber is unicode.IsNumber.
func IsNumber(r rune) bool { return unicode.IsNumber(lookUp(numbers[:], r)) }
