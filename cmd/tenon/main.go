// Command tenon runs, inspects, plans, times and checks ONNX models.
package main

import (
	"context"
	"os"

	"github.com/tenon-runtime/tenon/host/cli"
)

func main() { os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }
