// Command prepare downloads the checkpoint that the service embeds.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/host"
)

const repository = "hf://sentence-transformers/all-MiniLM-L6-v2/"

var files = []string{
	"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json",
	"modules.json", "sentence_bert_config.json", "1_Pooling/config.json",
}

func main() {
	if err := prepare(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func prepare(ctx context.Context) error {
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		return err
	}
	defer h.Close()
	if err := os.MkdirAll("assets/1_Pooling", 0o755); err != nil {
		return err
	}
	for _, name := range files {
		cached, err := h.Locate(ctx, repository+name)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(cached)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join("assets", name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
