package task

import (
	"context"

	"github.com/tenon-runtime/tenon/host"
)

// Reranker scores texts against a query, with a cross-encoder.
type Reranker struct{ model }

// NewReranker loads a cross-encoder. Its settings are truncate, prompt_name, prompt and raw_scores.
func NewReranker(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Reranker, error) {
	return load[Reranker](ctx, h, target, "rerank", options)
}

// Rerank returns each text's score, in the order of the texts. A higher one is a better match.
func (r *Reranker) Rerank(ctx context.Context, query string, texts []string, options ...host.RunOption) ([]float32, error) {
	return collect(ctx, r.model, textRows(texts), inputs{"query": {query}}, options, func(out *outputs, _ int) []float32 {
		return column[float32](out, "score", out.rows)
	})
}
