// Generate writes text with a small language model, one token at a time.
//
//	go run ./examples/generate [-tokens N] [-chat] [-tokenizer FILE] MODEL PROMPT
//
// MODEL is a path or an hf:// URL of a decoder with a key-value cache, with the input
// and output names that Optimum gives it. This exports one, with its tokenizer.json
// beside it, and prints its path:
//
//	bench/run fetch smollm2
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host"
)

func main() {
	log.SetFlags(0)
	limit := flag.Int("tokens", 64, "write at most `N` tokens")
	chat := flag.Bool("chat", false, "put the prompt to an instruction-tuned model, in ChatML")
	tokenizerFile := flag.String("tokenizer", "", "the path or hf:// URL of tokenizer.json (default: the model's)")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Print("usage: generate [flags] MODEL PROMPT")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if *tokenizerFile == "" {
		*tokenizerFile = tokenizerOf(flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Arg(0), *tokenizerFile, flag.Arg(1), *chat, *limit)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// tokenizerOf looks beside a local model, and at the root of a repository.
func tokenizerOf(model string) string {
	if parts := strings.SplitN(model, "/", 5); strings.HasPrefix(model, "hf://") && len(parts) == 5 {
		return strings.Join(parts[:4], "/") + "/tokenizer.json"
	}
	return filepath.Join(filepath.Dir(model), "tokenizer.json")
}

func run(ctx context.Context, target, tokenizerFile, text string, chat bool, limit int) error {
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	t, err := readTokenizer(ctx, h, tokenizerFile)
	if err != nil {
		return err
	}
	prompt, err := encode(t, text, chat)
	if err != nil {
		return err
	}
	left, err := room(ctx, h, tokenizerFile, prompt)
	if err != nil {
		return err
	}
	if left < limit {
		log.Printf("the model's context has room for only %d tokens after the prompt", left)
	}
	model, err := h.Load(ctx, target)
	if err != nil {
		return err
	}

	count, start, answer := 0, time.Now(), t.NewDecoder(prompt...)
	for token, err := range generate(ctx, model, prompt, min(limit, left)) {
		if err != nil {
			return err
		}
		count++
		if t.IsSpecial(token) {
			break // the end of the text, or of the answer
		}
		fmt.Print(answer.Add(token))
	}
	fmt.Println(answer.Flush())
	log.Printf("%d tokens in %v", count, time.Since(start).Round(time.Millisecond))
	return nil
}
