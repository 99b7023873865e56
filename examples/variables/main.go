// Command variables changes a row of a model's embedding table while the model is
// served, and sends the model lists of ids of different lengths.
//
//	go run ./examples/variables
//
// It starts a server of its own. This file is the client, and would work as well with
// a `tenon serve` that has the same model.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenon-runtime/tenon/host/client"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func main() {
	ctx := context.Background()
	if err := withServer(ctx, func(address string) error { return run(ctx, address, os.Stdout) }); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string, w io.Writer) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	c := client.New(conn)
	if err := printSums(ctx, c, w); err != nil {
		return err
	}
	row, err := tensor.From([]float32{500, 5000}, 1, 2)
	if err != nil {
		return err
	}
	if err := c.SetVariable(ctx, "bag", "table", wire.SparseRows{IDs: []int64{2}, Values: row, Height: 4}); err != nil {
		return err
	}
	fmt.Fprintln(w, "row 2 is now [500 5000]")
	return printSums(ctx, c, w)
}

// printSums has the model add up the rows [1 2 3], and then [2] alone.
func printSums(ctx context.Context, c *client.Client, w io.Writer) error {
	ids, err := tensor.From([]int64{1, 2, 3, 2}, 4)
	if err != nil {
		return err
	}
	lists := wire.Ragged{Offsets: [][]int64{{0, 3, 4}}, Values: ids}
	out, err := c.Run(ctx, "bag", client.Input{Name: "ids", Value: lists, Mask: "mask"})
	if err != nil {
		return err
	}
	defer out.Release()
	return tensor.View(out["sums"], func(sums []float32) { fmt.Fprintln(w, "sums:", sums[:2], sums[2:]) })
}
