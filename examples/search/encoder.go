package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

//go:generate go run ./prepare

var (
	//go:embed config.toml
	configFile []byte
	//go:embed all:assets
	assets embed.FS
)

// encoder turns texts into vectors of length 1.
type encoder struct {
	host *host.Host
	plan *host.Model
}

func newEncoder(ctx context.Context) (*encoder, error) {
	config, err := host.ParseConfig(configFile)
	if err != nil {
		return nil, err
	}
	h, err := host.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	plan, err := h.Load(ctx, "embed", host.FromFS(assets))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: run `go generate`, and build again", err)
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return &encoder{h, plan}, nil
}

func (e *encoder) close() { e.host.Close() }

// encode returns a vector for each of one or more texts.
func (e *encoder) encode(ctx context.Context, texts ...string) ([][]float32, error) {
	in, err := tensor.From(texts, len(texts))
	if err != nil {
		return nil, err
	}
	defer in.Release()
	out, err := e.plan.Run(ctx, tensor.Map{"text": in})
	if err != nil {
		return nil, err
	}
	defer out.Release()
	elements, err := tensor.Read[float32](out["embedding"])
	if err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(elements, len(elements)/len(texts))), nil
}
