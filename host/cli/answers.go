package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	shownDimensions = 6
	shownLabels     = 5
	shownCharacters = 100
	// shownRanks bounds the memory that sorting a reranker's texts takes.
	shownRanks = 1000
)

// answers prints a checkpoint's outputs for people.
type answers struct {
	out  *console
	task *host.Task
	// ports are summarized, as any model's are, if plain is set or the task has no printer.
	ports []datafile.Port
	plain bool
	// best has a reranker's texts so far, in the order of their scores.
	best []ranked
	// heard counts the segments of the part that have been printed as they came.
	heard int
}

type ranked struct {
	score float32
	text  string
}

// printers has the function that prints each task's answers. It reports false, before it
// prints, for outputs that are not the task's own, as a replaced stage may give.
var printers = map[string]func(*answers, *strings.Builder, *part, tensor.Map) bool{
	"embed": (*answers).vectors, "classify": (*answers).labels, "zero-shot": (*answers).labels,
	"rerank": (*answers).ranks, "entities": (*answers).entities, "answer": (*answers).spans,
	"transcribe": (*answers).transcripts,
}

// print releases the outputs.
func (a *answers) print(p *part, outputs tensor.Map) error {
	defer outputs.Release()
	var text strings.Builder
	if printer := printers[a.task.Name]; printer != nil && !a.plain && printer(a, &text, p, outputs) {
		_, err := a.out.Write([]byte(text.String()))
		return err
	}
	if p.first > 0 || !p.last {
		a.out.printf("rows %d to %d\n", p.first, p.first+p.count-1)
	}
	return summarizeOutputs(a.out, a.ports, outputs)
}

// column returns an output's elements, or nil if it has another type.
func column[T tensor.Element](outputs tensor.Map, name string) []T {
	elements, _ := tensor.Read[T](outputs[name])
	return elements
}

// subject names a row: a picture or a recording by its file, and a text by how it starts.
func (p *part) subject(i int) string {
	if p.inputs[imageInput] != nil || p.inputs[audioInput] != nil {
		return printable(p.file(i))
	}
	return excerpt(p.row(textInput, i).Text)
}

func excerpt(text string) string {
	start := fmt.Sprintf("%.*s", shownCharacters, text)
	if len(start) < len(text) {
		start += "..."
	}
	return cmp.Or(oneLine(start), `""`)
}

func (a *answers) vectors(w *strings.Builder, p *part, outputs tensor.Map) bool {
	numbers := column[float32](outputs, "embedding")
	width := len(numbers) / p.count
	for i := 0; i < p.count && width > 0; i++ {
		for _, x := range numbers[i*width:][:min(width, shownDimensions)] {
			fmt.Fprintf(w, "% .5f ", x)
		}
		if width > shownDimensions {
			fmt.Fprintf(w, "... (%d)", width)
		}
		fmt.Fprintf(w, "  %s\n", p.subject(i))
	}
	return width > 0
}

// labelsOf returns the labels that a task scores, if any.
func labelsOf(task *host.Task, p *part) []string {
	if p.inputs[labelsInput] != nil {
		return p.texts(labelsInput)
	}
	if task.Name == "classify" {
		return task.Labels
	}
	return nil
}

func (a *answers) labels(w *strings.Builder, p *part, outputs tensor.Map) bool {
	labels, scores := labelsOf(a.task, p), column[float32](outputs, "scores")
	if len(scores) != p.count*len(labels) || len(labels) == 0 {
		return false
	}
	shown := max(min(len(labels), shownLabels), len(p.inputs[labelsInput])) // all that the user gave
	for i := range p.count {
		row := scores[i*len(labels):][:len(labels)]
		fmt.Fprintln(w, p.subject(i))
		for _, j := range largestFirst(row)[:shown] {
			fmt.Fprintf(w, "  %.4f  %s\n", row[j], oneLine(labels[j]))
		}
	}
	return true
}

// ranks prints the texts for one query, best first, after the last part. Pairs stay in order.
func (a *answers) ranks(w *strings.Builder, p *part, outputs tensor.Map) bool {
	scores := column[float32](outputs, "score")
	if len(scores) != p.count {
		return false
	}
	// A last part may have one row of each.
	if pairs := len(p.inputs["query"]) > 1 || p.first > 0 && a.best == nil; pairs {
		for i, score := range scores {
			fmt.Fprintf(w, "%8.4f  %s  |  %s\n", score, excerpt(p.row("query", i).Text), p.subject(i))
		}
		return true
	}
	for i, score := range scores {
		a.best = append(a.best, ranked{score, p.subject(i)})
	}
	slices.SortStableFunc(a.best, func(x, y ranked) int { return cmp.Compare(y.score, x.score) })
	a.best = a.best[:min(len(a.best), shownRanks)]
	if !p.last {
		return true
	}
	for _, r := range a.best {
		fmt.Fprintf(w, "%8.4f  %s\n", r.score, r.text)
	}
	if left := p.first + p.count - len(a.best); left > 0 {
		fmt.Fprintf(w, "and %d more; -o FILE writes every score\n", left)
	}
	return true
}

func (a *answers) entities(w *strings.Builder, p *part, outputs tensor.Map) bool {
	rows, starts, ends := column[int64](outputs, "row"), column[int64](outputs, "start"), column[int64](outputs, "end")
	labels, scores := column[string](outputs, "label"), column[float32](outputs, "score")
	if n := len(rows); outputs["row"] == nil || len(starts) != n || len(ends) != n || len(labels) != n || len(scores) != n || !slices.IsSorted(rows) {
		return false
	}
	for i := range p.count {
		fmt.Fprintln(w, p.subject(i))
		characters := []rune(p.row(textInput, i).Text)
		first, _ := slices.BinarySearch(rows, int64(i))
		for j := first; j < len(rows) && rows[j] == int64(i); j++ {
			end := min(max(int(ends[j]), 0), len(characters))
			start := min(max(int(starts[j]), 0), end)
			fmt.Fprintf(w, "  %.4f  %-4s  %s\n", scores[j], oneLine(labels[j]), oneLine(string(characters[start:end])))
		}
	}
	return true
}

func (a *answers) spans(w *strings.Builder, p *part, outputs tensor.Map) bool {
	spans, scores := column[string](outputs, "answer"), column[float32](outputs, "score")
	if len(spans) != p.count || len(scores) != p.count {
		return false
	}
	for i, span := range spans {
		if p.first > 0 || !p.last || p.count > 1 {
			fmt.Fprintf(w, "%s  |  %s\n  ", excerpt(p.row("question", i).Text), p.subject(i))
		}
		fmt.Fprintf(w, "%.4f  %s\n", scores[i], oneLine(span))
	}
	return true
}
