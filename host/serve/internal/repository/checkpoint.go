package repository

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// checkpointSlots is how many requests a checkpoint has under way. It batches them itself, so this
// is enough for one full batch of sentences or sequences, and another that gathers meanwhile.
const checkpointSlots = 64

// samples has a row that any checkpoint can take, for each input that is no short text.
var samples = map[string]string{
	"image": "P6 8 8 255\n" + strings.Repeat("\x80", 8*8*3),
	// A WAV of 0.1 s of silence, at 16 kHz.
	"audio": "RIFF\xa4\x0c\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x80\x3e\x00\x00\x00\x7d\x00\x00\x02\x00\x10\x00data\x80\x0c\x00\x00" +
		strings.Repeat("\x00", 3200),
}

// IsFile reports whether the rows of a checkpoint's input are files, and no text.
func IsFile(input string) bool { return samples[input] != "" }

// Takes reports whether the model has an input of that name.
func (m *Model) Takes(input string) bool {
	return slices.ContainsFunc(m.Inputs, func(port host.Port) bool { return port.Name == input })
}

// sample makes up one row for a checkpoint. Its optional inputs are alternatives, so it gives the first.
func (m *Model) sample() (tensor.Map, error) {
	inputs := tensor.Map{}
	for i, port := range m.Inputs {
		if port.DType != tensor.String || port.Optional && i > 0 {
			continue
		}
		row, special := samples[port.Name]
		if !special {
			row = shortText
		}
		t, err := tensor.From([]string{row}, 1)
		if err != nil {
			inputs.Release()
			return nil, err
		}
		inputs[port.Name] = t
	}
	return inputs, nil
}

// runTask runs a checkpoint in its turn, which is as soon as it has a free slot.
func (m *Model) runTask(ctx context.Context, inputs tensor.Map, priority host.Priority, settings host.Settings) (outputs tensor.Map, err error) {
	defer inputs.Release()
	rows := 1
	for name := range inputs {
		if t := inputs.Tensor(name); t.DType() == tensor.String && name != "labels" {
			rows = max(rows, t.Len())
		}
	}
	err = m.Queue.Do(ctx, priority, rows, func() (err error) {
		outputs, err = m.run(ctx, inputs, host.WithPriority(priority), host.WithSettings(settings))
		return err
	})
	return outputs, m.Named(err)
}

// Named gives a run's error the name that clients know, in place of a path on the server.
func (m *Model) Named(err error) error {
	if err == nil {
		return nil
	}
	if cause, found := strings.CutPrefix(err.Error(), m.target+": "); found {
		return reworded{err, m.Name + ": " + cause}
	}
	return err
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
