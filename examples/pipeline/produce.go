package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const side = 12

// patience is how long the producer waits for the consumer to open a batch.
const patience = time.Minute

// strokes are boxes to ink: left, top, right and bottom.
var strokes = map[rune][][4]int{
	'0': {{3, 1, 8, 1}, {3, 10, 8, 10}, {2, 2, 3, 9}, {8, 2, 9, 9}},
	'1': {{5, 1, 6, 10}},
	'4': {{2, 1, 3, 6}, {2, 6, 9, 6}, {7, 1, 8, 10}},
	'7': {{2, 1, 9, 1}, {7, 2, 8, 4}, {6, 5, 7, 7}, {5, 8, 6, 10}},
}

func produce(ctx context.Context, w io.Writer) error {
	for _, number := range []string{"1704", "47", "100"} {
		batch, err := tensor.FillForExport(tensor.Float32, []int{len(number), side, side}, func(data []byte) error {
			for i, digit := range number {
				draw(abi.Elements[float32](data)[i*side*side:], digit)
			}
			return nil
		})
		if err != nil {
			return err
		}
		handle, err := batch.Export()
		batch.Release() // the handle holds the bytes now
		if err != nil {
			return err
		}
		fmt.Fprintln(w, handle)
		// A handle dies with its exporter, and waiting also keeps a fast producer in step.
		waiting, cancel := context.WithTimeout(ctx, patience)
		err = handle.Wait(waiting)
		cancel()
		if err != nil {
			return fmt.Errorf("nobody opened the batch: %w", err)
		}
	}
	return nil
}

func draw(image []float32, digit rune) {
	for _, box := range strokes[digit] {
		for y := box[1]; y <= box[3]; y++ {
			for x := box[0]; x <= box[2]; x++ {
				image[y*side+x] = 1
			}
		}
	}
}
