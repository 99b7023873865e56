package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// deviation is how far an output is from the one that float32 gives. Each kind of output has its own measure.
type deviation interface {
	fmt.Stringer
	isZero() bool
}

// deviationOf measures a sequence or a map as one tensor of all its values.
func deviationOf(gotValue, wantValue tensor.Value) (deviation, error) {
	got, want := tensorsOf(gotValue), tensorsOf(wantValue)
	if len(got) != len(want) {
		return shapeDeviation{[]int{len(got)}, []int{len(want)}}, nil
	}
	for i := range want {
		if !slices.Equal(got[i].Shape(), want[i].Shape()) {
			return shapeDeviation{got[i].Shape(), want[i].Shape()}, nil
		}
	}
	if len(want) > 0 && want[0].DType().IsFloat() {
		return compareFloats(got, want)
	}
	return compareElements(got, want)
}

// tensorsOf leaves out the keys of maps, which no weight decides.
func tensorsOf(v tensor.Value) (all []*tensor.Tensor) {
	switch v := v.(type) {
	case *tensor.Tensor:
		all = append(all, v)
	case tensor.Dict:
		all = append(all, v.Values)
	case tensor.Sequence:
		for _, item := range v {
			all = append(all, tensorsOf(item)...)
		}
	}
	return all
}

// shapeDeviation is for an output whose elements do not pair off, as when a model finds one entity more.
type shapeDeviation struct {
	Shape []int `json:"shape"`
	Exact []int `json:"float32_shape"`
}

func (shapeDeviation) isZero() bool { return false }

func (d shapeDeviation) String() string {
	return fmt.Sprintf("its shape is %v, and float32's is %v", d.Shape, d.Exact)
}

type floatDeviation struct {
	// Relative is the norm of the difference, over that of float32's output.
	Relative float64 `json:"relative"`
	Largest  float64 `json:"largest"`
	// Unmatched counts the elements that differ and are not both finite.
	Unmatched int `json:"unmatched,omitempty"`
}

func compareFloats(got, want []*tensor.Tensor) (d floatDeviation, err error) {
	var wrong, whole float64
	add := func(g, w float64) bool {
		switch {
		case element.Finite(g) && element.Finite(w):
			wrong, whole, d.Largest = math.Hypot(wrong, g-w), math.Hypot(whole, w), max(d.Largest, math.Abs(g-w))
		case !(tolerance{}).agree(g, w):
			d.Unmatched++
		}
		return true
	}
	for i := 0; i < len(want) && err == nil; i++ {
		_, err = element.FirstDifference(got[i], want[i], tensor.Float64, add)
	}
	if wrong > 0 {
		d.Relative = min(wrong/whole, math.MaxFloat64)
	}
	return d, err
}

func (d floatDeviation) isZero() bool { return d == floatDeviation{} }

func (d floatDeviation) String() string {
	text := fmt.Sprintf("%.3g of float32's norm, at most %.3g in an element", d.Relative, d.Largest)
	if d.Unmatched > 0 {
		return fmt.Sprintf("a NaN or an infinity differs in %d of its elements, and the rest by %s", d.Unmatched, text)
	}
	return text
}

// elementDeviation is for labels, indices and text, which are either right or wrong.
type elementDeviation struct {
	Different int `json:"different"`
	Elements  int `json:"elements"`
	// WordEdits is how many words must be added, dropped or replaced to get float32's, of which there are Words.
	WordEdits int `json:"word_edits"`
	Words     int `json:"words"`
}

func compareElements(got, want []*tensor.Tensor) (d elementDeviation, err error) {
	for k := 0; k < len(want) && err == nil; k++ {
		d.Elements += want[k].Len()
		var inner error
		err = element.Format(got[k], element.Exact, func(g func(int) string) {
			inner = element.Format(want[k], element.Exact, func(w func(int) string) {
				for i := range want[k].Len() {
					d.add(g(i), w(i))
				}
			})
		})
		err = errors.Join(err, inner)
	}
	return d, err
}

func (d *elementDeviation) add(got, want string) {
	words := strings.Fields(want)
	d.Words += len(words)
	if got != want {
		d.Different++
		d.WordEdits += editDistance(strings.Fields(got), words)
	}
}

// editDistance is Levenshtein's.
func editDistance(a, b []string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0]++
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (d elementDeviation) isZero() bool { return d.Different == 0 }

func (d elementDeviation) String() string {
	text := fmt.Sprintf("%d of %d elements differ from float32's", d.Different, d.Elements)
	if d.Words > d.Elements {
		text += fmt.Sprintf(", by %d of %d words", d.WordEdits, d.Words)
	}
	return text
}

// tokenDeviation is for greedy answers. Once two have parted, their tokens follow different texts, and are not compared.
type tokenDeviation struct {
	// Same counts the tokens before the answers part, and Tokens all of float32's.
	Same   int `json:"same_tokens"`
	Tokens int `json:"tokens"`
	// Largest is the largest difference in the log-probability of one of the same tokens.
	Largest float64 `json:"largest_logprob"`
}

func (d *tokenDeviation) add(got, want []task.LogProb) {
	d.Tokens += len(want)
	for i := range min(len(got), len(want)) {
		difference := math.Abs(float64(got[i].LogProb - want[i].LogProb))
		if got[i].Token != want[i].Token || !element.Finite(difference) {
			return
		}
		d.Same, d.Largest = d.Same+1, max(d.Largest, difference)
	}
}

func (d tokenDeviation) isZero() bool { return d.Same == d.Tokens && d.Largest == 0 }

func (d tokenDeviation) String() string {
	text := fmt.Sprintf("greedy decoding follows float32's for %d of %d tokens", d.Same, d.Tokens)
	if d.Same > 0 {
		text += fmt.Sprintf(", whose log-probabilities differ by at most %.3g", d.Largest)
	}
	return text
}
