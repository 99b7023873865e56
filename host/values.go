package host

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// maxNesting stops a sequence that contains itself.
const maxNesting = 32

// pin returns a hold on a caller's value as it is now, even if it fails part way.
func pin(v tensor.Value, depth int) (value.Value, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case *tensor.Tensor:
		t, err := (*value.Handle)(v).Pin()
		if err != nil {
			return nil, err
		}
		return t, nil
	case tensor.Sequence:
		if depth == maxNesting {
			return nil, fmt.Errorf("sequences are nested more than %d deep", maxNesting)
		}
		pinned := make(value.Sequence, len(v))
		for i, item := range v {
			var err error
			if pinned[i], err = pin(item, depth+1); err != nil {
				return pinned, err
			}
		}
		return pinned, nil
	case tensor.Dict:
		keys, keysErr := pin(v.Keys, depth)
		values, valuesErr := pin(v.Values, depth)
		err := errors.Join(keysErr, valuesErr)
		if shape := v.Keys.Shape(); err == nil && (len(shape) != 1 || !slices.Equal(shape, v.Values.Shape())) {
			err = fmt.Errorf("expected keys and values of rank 1 and one length, got %v", v)
		}
		return value.Dict{Keys: keys, Values: values}, err
	}
	return nil, fmt.Errorf("expected a *tensor.Tensor, a tensor.Sequence or a tensor.Dict, got %T", v)
}

// publish hands a result over to the caller.
func publish(v value.Value) tensor.Value {
	switch v := v.(type) {
	case *value.Tensor:
		if keys, values, isZipped := v.ZippedHandles(); isZipped {
			defer v.Release()
			dicts := make(tensor.Sequence, len(keys))
			for i := range dicts {
				dicts[i] = tensor.Dict{Keys: (*tensor.Tensor)(&keys[i]), Values: (*tensor.Tensor)(&values[i])}
			}
			return dicts
		}
		if items, isList := value.Items(v); isList {
			defer v.Release()
			return publish(value.Clone(items))
		}
		return (*tensor.Tensor)(value.NewHandle(v))
	case value.Sequence:
		items := make(tensor.Sequence, len(v))
		for i, item := range v {
			items[i] = publish(item)
		}
		return items
	case value.Dict:
		return tensor.Dict{Keys: publish(v.Keys).(*tensor.Tensor), Values: publish(v.Values).(*tensor.Tensor)}
	}
	return nil
}
