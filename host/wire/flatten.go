package wire

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// keyed is a tensor with its key in a file.
type keyed struct {
	*spool.Tensor
	key string
}

// flatten lists the tensors in values, for a format that has no sequences or dictionaries.
func flatten(values tensor.Map) ([]keyed, error) {
	var tensors []keyed
	taken := map[string]bool{}
	var add func(key string, v tensor.Value) error
	add = func(key string, v tensor.Value) error {
		switch v := v.(type) {
		case tensor.Sequence:
			for i, item := range v {
				if err := add(fmt.Sprintf("%s.%d", key, i), item); err != nil {
					return err
				}
			}
		case tensor.Dict:
			return cmp.Or(add(key+".keys", v.Keys), add(key+".values", v.Values))
		case *tensor.Tensor, *spool.Tensor:
			if taken[key] {
				return fmt.Errorf("two tensors would have the key %q", key)
			}
			taken[key], tensors = true, append(tensors, keyed{spool.Of(v), key})
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := add(name, values[name]); err != nil {
			return nil, err
		}
	}
	return tensors, nil
}
