// Command prepare downloads and builds what the service embeds.
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tenon-runtime/tenon/host"
)

const repository = "hf://Xenova/all-MiniLM-L6-v2/"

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
	download := func(ctx context.Context, url string) ([]byte, error) {
		path, err := h.Locate(ctx, url)
		if err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	}
	for _, asset := range []struct {
		name, source string
		get          func(context.Context, string) ([]byte, error)
	}{
		{"model.onnx", repository + "onnx/model.onnx", download},
		{"tokenizer.json", repository + "tokenizer.json", download},
		{"tokenize.wasm", "examples/embed/tokenize", build},
		{"mean_pool.wasm", "examples/embed/pool", build},
	} {
		content, err := asset.get(ctx, asset.source)
		if err == nil {
			err = os.WriteFile(filepath.Join("assets", asset.name), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func build(ctx context.Context, op string) ([]byte, error) {
	command := exec.CommandContext(ctx, "go", "run", "./cmd/tenon", "op", "build", op)
	command.Dir, command.Stderr = "../..", os.Stderr // the command is in Tenon's own module
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(command.Dir, op, "op.wasm"))
}
