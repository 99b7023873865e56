package cli

import (
	"context"
	"math"

	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// runTask runs a checkpoint on its lists, a part at a time, and prints or writes the answers.
func (a *app) runTask(ctx context.Context, t *target, ports []datafile.Port, path string, chosen bool) error {
	if path == "" {
		printer := &answers{out: a.stdout, task: t.model.Task(), ports: ports, plain: chosen}
		// Answers that appear on a terminal show the progress themselves.
		return a.runParts(ctx, t, !a.stdout.isTerminal() || printer.task.Name == "rerank", printer.hearSegments, printer.print)
	}
	return writeOutputs(ctx, path, ports, func(file *datafile.Outputs) error {
		namesFiles := (t.lists[imageInput] != nil || t.lists[audioInput] != nil) && file.IsTable() && !file.Lone
		if namesFiles {
			file.Ports = append([]datafile.Port{{Name: "file"}}, ports...)
		}
		return a.runParts(ctx, t, true, nil, func(p *part, outputs tensor.Map) error {
			file.Labels = labelsOf(t.model.Task(), p)
			if namesFiles {
				names := fileNames(p, ports, outputs)
				outputs["file"], _ = tensor.From(names, len(names)) // the shape fits
			}
			if rows := outputs.Tensor("row"); rows != nil && (t.model.Task().Name == "entities" || t.model.Task().Name == "transcribe") {
				if err := shift(rows, p.first); err != nil {
					return err
				}
			}
			return cannotWrite(path, file.Add(outputs))
		})
	})
}

// shift makes numbers of rows count over all the parts.
func shift(rows *tensor.Tensor, first int) error {
	return tensor.Update(rows, func(rows []int64) {
		for i := range rows {
			rows[i] += int64(first)
		}
	})
}

// runParts gives the outputs of each part to take, in order. listen, if not nil, gives the context of a part's run.
func (a *app) runParts(
	ctx context.Context, t *target, showProgress bool, listen func(context.Context, *part) context.Context, take func(*part, tensor.Map) error,
) error {
	size := math.MaxInt
	for name := range t.lists {
		size = min(size, pipeline.RowsPerRun(t.model.Task(), name))
	}
	bar := &rowProgress{out: a.stderr, lists: t.lists, hidden: !showProgress || !a.stderr.isTerminal()}
	defer bar.close()
	return t.lists.eachPart(size, func(p *part) error {
		inputs := tensor.Map{}
		defer inputs.Release()
		if err := p.fill(inputs); err != nil {
			return err
		}
		if !p.last {
			bar.start()
		}
		ctx := ctx
		if listen != nil {
			ctx = listen(ctx, p)
		}
		outputs, err := t.model.Run(ctx, inputs)
		if err != nil {
			return p.locate(err)
		}
		bar.update(p)
		return take(p, outputs)
	})
}
