package tei

import (
	"context"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// answerFile answers a picture or a recording. It goes to the model as it is, not through
// package task, so that the memory to decode it counts in limits.memory.
func answerFile(c *tasks.Call, file []byte) (any, error) {
	inputs, labels := map[string][]string{"image": {string(file)}}, c.Model.Task.Labels
	switch c.Model.Task.Name {
	case "transcribe":
		texts, err := output[string](c, map[string][]string{"audio": inputs["image"]}, "text")
		if err != nil {
			return nil, err
		}
		return object{"text": texts[0]}, nil
	case "embed":
		c.Settings["normalize"] = true
		vector, err := output[float32](c, inputs, "embedding")
		return [][]float32{vector}, err
	case "zero-shot":
		labels = c.Texts("candidate_labels")
		inputs["labels"] = labels
	}
	top, err := takeTop(c, 1, len(labels))
	if err != nil {
		return nil, err
	}
	scores, err := output[float32](c, inputs, "scores")
	return labelled(labels, scores, top), err
}

// output runs the model, and returns the elements of one output.
func output[T tensor.Element](c *tasks.Call, inputs map[string][]string, name string) (elements []T, err error) {
	err = c.Run(1, inference.WithLabels(nil, inputs["labels"]), func(ctx context.Context, options ...host.RunOption) error {
		tensors := tensor.Map{}
		defer tensors.Release()
		for port, rows := range inputs {
			t, err := tensor.From(rows, len(rows))
			if err != nil {
				return err
			}
			tensors[port] = t
		}
		outputs, err := c.Model.Loaded.Run(ctx, tensors, options...)
		if err != nil {
			return err
		}
		defer outputs.Release()
		elements, err = tensor.Read[T](outputs[name])
		return err
	})
	return elements, err
}
