package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file shows the answers of transcribe.

// segmentOutputs have an element for each segment, and the others one for each recording.
var segmentOutputs = []string{"row", "start", "end", "segment"}

func isPerSegment(port datafile.Port) bool { return slices.Contains(segmentOutputs, port.Name) }

// transcriptOutputs returns those that a file holds if the user chooses none. A table has a line for each recording.
func transcriptOutputs(task *host.Task, format datafile.Format, ports []datafile.Port) []datafile.Port {
	if task == nil || task.Name != "transcribe" || !format.IsTable() {
		return ports
	}
	return slices.DeleteFunc(slices.Clone(ports), func(port datafile.Port) bool { return isPerSegment(port) || format.Lone && port.Name != "text" })
}

// fileNames returns the file that each line of a table is about.
func fileNames(p *part, ports []datafile.Port, outputs tensor.Map) []string {
	names := []string{}
	if slices.ContainsFunc(ports, isPerSegment) && p.inputs[audioInput] != nil {
		for _, row := range column[int64](outputs, "row") {
			names = append(names, p.file(max(int(row), 0)))
		}
		return names
	}
	for i := range p.count {
		names = append(names, p.file(i))
	}
	return names
}

// hearSegments returns a context under which a part's first recording is printed as it is read.
func (a *answers) hearSegments(ctx context.Context, p *part) context.Context {
	if a.heard = 0; a.plain || a.task.Name != "transcribe" {
		return ctx
	}
	return pipeline.WithSegmentListener(ctx, func(row, index int, s pipeline.Segment) {
		if row != 0 || index != a.heard {
			return
		}
		if a.heard++; index == 0 {
			a.out.printf("%s", transcriptHeading(p, 0, s.Language))
		}
		a.out.printf("%s", segmentLine(s.Start.Seconds(), s.End.Seconds(), s.Text))
	})
}

func (a *answers) transcripts(w *strings.Builder, p *part, outputs tensor.Map) bool {
	languages, reasons := column[string](outputs, "language"), column[string](outputs, "finish_reason")
	rows, starts, ends, texts := column[int64](outputs, "row"), column[float32](outputs, "start"), column[float32](outputs, "end"), column[string](outputs, "segment")
	if m := len(rows); len(languages) != p.count || len(reasons) != p.count || len(starts) != m || len(ends) != m || len(texts) != m {
		return false
	}
	next := a.heard
	for i := range p.count {
		if i > 0 || a.heard == 0 {
			w.WriteString(transcriptHeading(p, i, languages[i]))
		}
		for ; next < len(rows) && rows[next] == int64(i); next++ {
			w.WriteString(segmentLine(float64(starts[next]), float64(ends[next]), texts[next]))
		}
		if reasons[i] == pipeline.Length {
			w.WriteString("  (the model ran out of tokens, so some text is missing)\n")
		}
	}
	return true
}

func transcriptHeading(p *part, row int, language string) string {
	if language == "" {
		return p.subject(row) + "\n"
	}
	return fmt.Sprintf("%s (%s)\n", p.subject(row), oneLine(language))
}

func segmentLine(start, end float64, text string) string {
	clock := func(seconds float64) string {
		return time.Time{}.Add(time.Duration(seconds * float64(time.Second))).Round(10 * time.Millisecond).Format("15:04:05.00")[1:]
	}
	return fmt.Sprintf("  %s - %s  %s\n", clock(start), clock(end), oneLine(text))
}
