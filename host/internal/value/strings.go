package value

import (
	"cmp"
	"fmt"
	"hash/maphash"

	"github.com/tenon-runtime/tenon/abi"
)

// Devices never see text. To them a string is an Int64 key, which is enough to
// move it and to compare it, so those operators need no kernels for strings.

var keySeed = maphash.MakeSeed()

// Stored is the dtype in which elements of the given one lie in memory.
func Stored(dtype abi.DType) abi.DType {
	switch dtype {
	case abi.String:
		return abi.Int64
	case ListDType:
		return abi.Uint8
	}
	return dtype
}

// Key returns the key of a string. That of the empty string is 0, so a tensor of
// zeros holds empty strings.
func Key(s string) int64 {
	if s == "" {
		return 0
	}
	return int64(maphash.String(keySeed, s))
}

// SetStrings makes strings, which it keeps, the elements of a new String tensor.
func (t *Tensor) SetStrings(strings []string) {
	t.Strings = strings
	keys := abi.Elements[int64](t.Bytes())
	for i, s := range strings {
		keys[i] = Key(s)
	}
}

// Lexicon turns keys back into strings.
type Lexicon map[int64]string

// Add makes strings known. It fails if two share a key, rather than confuse them.
func (l Lexicon) Add(strings []string) error {
	for _, s := range strings {
		key := Key(s)
		if other, ok := l[key]; ok && other != s {
			return fmt.Errorf("the strings %q and %q have the same hash", s, other)
		}
		l[key] = s
	}
	return nil
}

// RestoreStrings sets the text of the outputs whose keys a device wrote. A device only
// moves keys, so each is that of a string in an input or a constant.
func RestoreStrings(outputs, inputs []*Tensor, constants Lexicon) error {
	var given Lexicon
	for _, out := range outputs {
		if out.DType != abi.String || out.Strings != nil {
			continue
		}
		if given == nil {
			given = Lexicon{}
			for _, in := range inputs {
				if err := given.Add(in.Strings); err != nil {
					return err
				}
			}
		}
		out.Strings = make([]string, out.Len())
		for i, key := range abi.Elements[int64](out.Bytes()) {
			out.Strings[i] = cmp.Or(given[key], constants[key])
		}
	}
	return nil
}
