package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// tolerance is how far a float may be from the expected one.
type tolerance struct{ relative, absolute float64 }

// compare describes the first difference between two values.
func (t tolerance) compare(got, want tensor.Value) error {
	switch want := want.(type) {
	case nil:
		if got == nil {
			return nil
		}
	case *tensor.Tensor:
		if got, ok := got.(*tensor.Tensor); ok && got.DType() == want.DType() && slices.Equal(got.Shape(), want.Shape()) {
			return t.compareElements(got, want)
		}
	case tensor.Dict:
		if got, ok := got.(tensor.Dict); ok {
			return cmp.Or(labelled("keys", t.compare(got.Keys, want.Keys)), labelled("values", t.compare(got.Values, want.Values)))
		}
	case tensor.Sequence:
		if got, ok := got.(tensor.Sequence); ok && len(got) == len(want) {
			for i := range want {
				if err := t.compare(got[i], want[i]); err != nil {
					return fmt.Errorf("item %d: %w", i, err)
				}
			}
			return nil
		}
	}
	return fmt.Errorf("expected %v, got %v", orNone(want), orNone(got))
}

func orNone(v tensor.Value) string {
	if v == nil {
		return "none"
	}
	return v.String()
}

func (t tolerance) compareElements(got, want *tensor.Tensor) (err error) {
	var index int
	switch dtype := want.DType(); {
	case dtype == tensor.String:
		gotTexts, gotErr := tensor.Read[string](got)
		wantTexts, wantErr := tensor.Read[string](want)
		if err := cmp.Or(gotErr, wantErr); err != nil {
			return err
		}
		index = element.Mismatch(gotTexts, wantTexts, equal)
	case dtype.IsFloat():
		index, err = element.FirstDifference(got, want, tensor.Float64, t.agree)
	default:
		index, err = element.FirstDifference(got, want, tensor.Int64, equal[int64])
	}
	if err != nil || index < 0 {
		return err
	}
	return fmt.Errorf("expected %s%s, got %s", element.ShowOne(want, index), element.Position(index, want.Shape()), element.ShowOne(got, index))
}

func (t tolerance) agree(got, want float64) bool {
	if !element.Finite(got) || !element.Finite(want) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= t.absolute+t.relative*math.Abs(want)
}

func equal[T comparable](a, b T) bool { return a == b }
