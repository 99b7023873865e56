// Generate writes text with a language model, and prints it as it comes.
//
//	go run ./examples/generate [-tokens N] [-chat] MODEL PROMPT
//
// MODEL is a checkpoint, such as hf://HuggingFaceTB/SmolLM2-135M-Instruct, or a GGUF or ONNX file.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

func main() {
	log.SetFlags(0)
	limit := flag.Int("tokens", 64, "write at most `N` tokens")
	chat := flag.Bool("chat", false, "put the prompt in the model's chat template")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: generate [-tokens N] [-chat] MODEL PROMPT")
	}
	if err := run(context.Background(), flag.Arg(0), flag.Arg(1), *chat, *limit); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, target, prompt string, chat bool, limit int) error {
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	g, err := task.NewGenerator(ctx, h, target, host.Defaults(host.Settings{"max_tokens": limit}))
	if err != nil {
		return err
	}
	pieces := g.Generate(ctx, prompt)
	if chat {
		pieces = g.Chat(ctx, []task.Message{{Role: "user", Content: prompt}})
	}
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		fmt.Print(piece.Text)
	}
	fmt.Println()
	return nil
}
