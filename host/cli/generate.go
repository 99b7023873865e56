package cli

import (
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file shows the answers of generate.

const endedForLength = "it ended for length, at max_tokens or the end of the context"

func (t *target) generates() bool { return t.model.Task() != nil && t.model.Task().Name == "generate" }

// answerWriter writes one answer. If escapes is set, it keeps the answer from steering a terminal.
type answerWriter struct {
	w       io.Writer
	escapes bool
	// begun is set once it has written anything, and midLine while that ends in no line break.
	begun, midLine bool
}

func (a *answerWriter) write(text string) error {
	if text == "" {
		return nil
	}
	var shown strings.Builder
	for _, r := range text {
		if a.escapes && unicode.IsControl(r) && r != '\n' && r != '\t' {
			shown.WriteString(printable(string(r)))
		} else {
			shown.WriteRune(r)
		}
	}
	a.begun, a.midLine = true, !strings.HasSuffix(text, "\n")
	_, err := io.WriteString(a.w, shown.String())
	return err
}

func (a *answerWriter) endLine() {
	if a.midLine {
		_ = a.write("\n") // The console keeps a failure.
	}
}

// finish writes each tool call on a line of its own. Even an empty answer gets a line.
func (a *answerWriter) finish(calls []task.ToolCall) {
	for _, call := range calls {
		a.endLine()
		_ = a.write(call.Name + " " + call.Arguments)
	}
	a.midLine = a.midLine || !a.begun
	a.endLine()
}

// printGenerated streams a lone answer. Several are written side by side, so each is printed whole, under its prompt.
func (a *app) printGenerated(ctx context.Context, t *target) error {
	var streamed *answerWriter
	listen := func(ctx context.Context, p *part) context.Context {
		if !p.alone() {
			return ctx
		}
		streamed = &answerWriter{w: a.stdout, escapes: a.stdout.isTerminal()}
		return pipeline.WithListener(ctx, func(piece task.Piece) { _ = streamed.write(piece.Text) })
	}
	return a.runParts(ctx, t, !a.stdout.isTerminal(), listen, func(p *part, outputs tensor.Map) error {
		defer outputs.Release()
		spelled := column[string](outputs, "tool_calls")
		for i, text := range column[string](outputs, "text") {
			shown := streamed
			if shown == nil {
				a.stdout.printf("> %s\n", excerpt(p.row(promptInput, i).Text+p.row(messagesInput, i).Text))
				shown = &answerWriter{w: a.stdout, escapes: a.stdout.isTerminal()}
				_ = shown.write(text)
			}
			var calls []task.ToolCall
			_ = json.Unmarshal([]byte(spelled[i]), &calls) // It is empty if there are none.
			shown.finish(calls)
		}
		a.noteLengths(p, outputs)
		return a.stdout.err
	})
}

func (p *part) alone() bool { return p.first == 0 && p.last && p.count == 1 }

// noteLengths says which answers are not whole.
func (a *app) noteLengths(p *part, outputs tensor.Map) {
	for i, reason := range column[string](outputs, "finish_reason") {
		if reason == task.Length && p.alone() {
			a.stderr.printf("tenon: %s\n", endedForLength)
		} else if reason == task.Length {
			a.stderr.printf("tenon: answer %d: %s\n", p.first+i+1, endedForLength)
		}
	}
}

// writeGenerated writes the answers to a file. A .txt file has a line for each, or a lone one as it is.
func (a *app) writeGenerated(ctx context.Context, t *target, ports []datafile.Port, path string) error {
	return writeOutputs(ctx, path, ports, func(file *datafile.Outputs) error {
		return a.runParts(ctx, t, true, nil, func(p *part, outputs tensor.Map) (err error) {
			a.noteLengths(p, outputs)
			if p.alone() && strings.EqualFold(filepath.Ext(path), ".txt") {
				lines := strings.Split(strings.ReplaceAll(column[string](outputs, ports[0].Name)[0], "\r", ""), "\n")
				outputs.Release()
				outputs = tensor.Map{}
				if outputs[ports[0].Name], err = tensor.From(lines, len(lines)); err != nil {
					return err
				}
			}
			return cannotWrite(path, file.Add(outputs))
		})
	})
}

// textAlone returns the output that a file of one output gets.
func textAlone(ports []datafile.Port) []datafile.Port {
	return slices.DeleteFunc(ports, func(port datafile.Port) bool { return port.Name != "text" })
}
