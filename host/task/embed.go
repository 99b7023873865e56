package task

import (
	"context"
	"image"

	"github.com/tenon-runtime/tenon/host"
)

// Embedder turns texts or pictures into vectors.
type Embedder struct{ model }

// NewEmbedder loads a checkpoint to embed with. Its settings are truncate, prompt_name, prompt,
// dimensions and normalize.
func NewEmbedder(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Embedder, error) {
	return load[Embedder](ctx, h, target, "embed", options)
}

// Embed returns a vector for each text.
func (e *Embedder) Embed(ctx context.Context, texts []string, options ...host.RunOption) ([][]float32, error) {
	return e.embed(ctx, textRows(texts), options)
}

// EmbedImages returns a vector for each picture.
func (e *Embedder) EmbedImages(ctx context.Context, images []image.Image, options ...host.RunOption) ([][]float32, error) {
	return e.embed(ctx, imageRows(images), options)
}

func (e *Embedder) embed(ctx context.Context, r rows, options []host.RunOption) ([][]float32, error) {
	return collect(ctx, e.model, r, nil, options, func(out *outputs, _ int) [][]float32 { return out.matrix("embedding") })
}
