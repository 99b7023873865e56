package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func consume(ctx context.Context, modelPath string, handles io.Reader, w io.Writer) error {
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	model, err := h.Load(ctx, modelPath)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(handles)
	for lines.Scan() {
		batch, err := tensor.Open(ctx, tensor.Handle(lines.Text()))
		if err != nil {
			return err
		}
		out, err := model.Run(ctx, tensor.Map{"image": batch})
		batch.Release()
		if err != nil {
			return err
		}
		probabilities, err := tensor.Read[float32](out["probabilities"])
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%v reads ", batch)
		for row := range slices.Chunk(probabilities, 10) {
			fmt.Fprint(w, slices.Index(row, slices.Max(row)))
		}
		fmt.Fprintln(w)
	}
	return lines.Err()
}
