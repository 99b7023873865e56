package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	shownElements = 10
	shownItems    = 4
	shownDigits   = 5

	// Scores are a few rows, each no longer than a classifier's labels.
	shownScores  = 3
	maxScoreRows = 8
	maxClasses   = 1024

	minPictureSide = 5
	maxPictureSide = 36
	shades         = " .:-=+*#@"
)

// describer returns the lines that follow a numeric tensor's heading.
type describer func(t *tensor.Tensor, numbers []float64) []string

// summarize prints a value for a person to judge.
func summarize(out *console, heading string, value tensor.Value, describe describer) error {
	switch value := value.(type) {
	case nil:
		out.printf("%s: none\n", heading)
	case tensor.Dict:
		return cmp.Or(
			summarize(out, heading+".keys", value.Keys, describe),
			summarize(out, heading+".values", value.Values, describe))
	case tensor.Sequence:
		out.printf("%s: %v\n", heading, value)
		for i, item := range value[:min(len(value), shownItems)] {
			if err := summarize(out, fmt.Sprintf("%s.%d", heading, i), item, describe); err != nil {
				return err
			}
		}
	case *tensor.Tensor:
		out.printf("%s: %v\n", heading, value)
		if value.Len() == 0 {
			return nil
		}
		if value.DType() == tensor.String {
			out.printf("  %s\n", leadingValues(value))
			return nil
		}
		return element.View(value, tensor.Float64, func(numbers []float64) {
			for _, line := range describe(value, numbers) {
				out.printf("  %s\n", line)
			}
		})
	}
	return nil
}

func describeInput(t *tensor.Tensor, numbers []float64) []string {
	sides := slices.DeleteFunc(t.Shape(), func(size int) bool { return size == 1 })
	if len(sides) == 2 && slices.Min(sides) >= minPictureSide && slices.Max(sides) <= maxPictureSide &&
		!slices.ContainsFunc(numbers, func(x float64) bool { return !element.Finite(x) }) {
		return drawPicture(numbers, sides[1])
	}
	return []string{leadingValues(t)}
}

func describeOutput(t *tensor.Tensor, numbers []float64) []string {
	lines := []string{leadingValues(t)}
	if len(numbers) > 1 && t.DType() != tensor.Bool {
		lines = append(lines, valueRange(t, numbers))
	}
	if shape := t.Shape(); t.DType().IsFloat() && len(shape) > 0 {
		if classes := shape[len(shape)-1]; classes > 1 && classes <= maxClasses && len(numbers)/classes <= maxScoreRows {
			lines = append(lines, largestScores(numbers, classes)...)
		}
	}
	return lines
}

func leadingValues(t *tensor.Tensor) string {
	values := element.Show(t, 0, min(t.Len(), shownElements), shownDigits)
	if t.Len() > shownElements {
		values = append(values, "...")
	}
	return "values   " + strings.Join(values, " ")
}

func valueRange(t *tensor.Tensor, numbers []float64) string {
	least, most, nans := -1, -1, 0
	for i, x := range numbers {
		if math.IsNaN(x) {
			nans++
			continue
		}
		if least < 0 || x < numbers[least] {
			least = i
		}
		if most < 0 || x > numbers[most] {
			most = i
		}
	}
	if nans == len(numbers) {
		return "range    all NaN"
	}
	format := func(i int) string { return element.Show(t, i, i+1, shownDigits)[0] }
	line := fmt.Sprintf("range    %s to %s", format(least), format(most))
	if nans > 0 {
		line += fmt.Sprintf(", and %d NaN", nans)
	}
	return line
}

func largestScores(numbers []float64, classes int) (lines []string) {
	for row := range slices.Chunk(numbers, classes) {
		var scores []string
		for _, i := range largestFirst(row)[:min(classes, shownScores)] {
			scores = append(scores, fmt.Sprintf("index %d (%.*g)", i, shownDigits, row[i]))
		}
		label := "largest  "
		if len(numbers) > classes {
			label += fmt.Sprintf("row %d: ", len(lines))
		}
		lines = append(lines, label+strings.Join(scores, ", "))
	}
	return lines
}

// largestFirst returns the indices of scores, from the largest score down.
func largestFirst[T cmp.Ordered](scores []T) []int {
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	return order
}

// drawPicture draws each number as two characters, which together are about square.
func drawPicture(numbers []float64, width int) []string {
	least, most := slices.Min(numbers), slices.Max(numbers)
	border := "+" + strings.Repeat("--", width) + "+"
	lines := []string{border}
	for row := range slices.Chunk(numbers, width) {
		line := []byte{'|'}
		for _, x := range row {
			level := 0
			if span := most/2 - least/2; span > 0 { // halves cannot overflow
				level = int(math.Round((x/2 - least/2) / span * float64(len(shades)-1)))
			}
			line = append(line, shades[level], shades[level])
		}
		lines = append(lines, string(line)+"|")
	}
	return append(lines, border)
}
