// Command program is a user's program. With the argument "upgrade" it first replaces
// its own executable, as a package manager would.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	_ "github.com/tenon-runtime/tenon/host/testdata/program/chatter"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	if slices.Contains(os.Args, "upgrade") {
		self := must(os.Executable())
		must(0, os.WriteFile(self+".new", []byte("#!/bin/sh\nexit 3\n"), 0o755))
		must(0, os.Rename(self+".new", self))
	}
	ctx := context.Background()
	h := must(host.Open(ctx, host.Config{Logger: slog.Default()}))
	defer h.Close()
	g := graph.New()
	x := g.Input("x", tensor.Float32)
	g.Output("y", x.Mul(x))
	out := must(must(h.LoadGraph(ctx, g)).Run(ctx, tensor.Map{"x": must(tensor.From([]float32{7}))}))
	fmt.Println("\nanswer", must(tensor.Read[float32](out["y"])))
}
