// Command prepare downloads and builds what the service embeds.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/ops/toolchain"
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
		{"tokenize.wasm", "../embed/tokenize", toolchain.Build},
		{"mean_pool.wasm", "../embed/pool", toolchain.Build},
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
