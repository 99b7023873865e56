package cli_test

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tenon-runtime/tenon/host/cli"
)

// A program can hold the whole tenon command. The exit status tells failure from wrong usage.
func ExampleMain() {
	ctx := context.Background()
	fmt.Println(cli.Main(ctx, []string{"inspect", "../../examples/digits/digits.onnx"}, io.Discard, os.Stderr))
	fmt.Println(cli.Main(ctx, []string{"inspect", "missing.onnx"}, io.Discard, io.Discard))
	fmt.Println(cli.Main(ctx, []string{"inspect", "--no-such-flag"}, io.Discard, io.Discard))
	// Output:
	// 0
	// 1
	// 2
}
