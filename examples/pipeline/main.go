// Command pipeline is two unrelated processes. The producer draws batches of digits
// straight into shared memory and prints a handle for each. The consumer opens each
// handle and runs a model on it. No pixel is copied, or passes through the pipe.
//
//	go run ./examples/pipeline produce | go run ./examples/pipeline consume
package main

import (
	"context"
	"log"
	"os"
)

func main() {
	var err error
	switch ctx := context.Background(); {
	case len(os.Args) == 2 && os.Args[1] == "produce":
		err = produce(ctx, os.Stdout)
	case len(os.Args) == 2 && os.Args[1] == "consume":
		err = consume(ctx, "examples/digits/digits.onnx", os.Stdin, os.Stdout)
	default:
		log.Fatal("usage: pipeline produce | pipeline consume")
	}
	if err != nil {
		log.Fatal(err)
	}
}
