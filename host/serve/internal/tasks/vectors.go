package tasks

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
)

// NumberBytes is what one number of a reply takes: as a float, and in JSON that is being built.
const NumberBytes = 32

// Embed returns the vectors of texts. They have the length 1 unless the request says otherwise,
// as those of OpenAI and TEI do.
func (c *Call) Embed(texts []string) (vectors [][]float32, err error) {
	normalize := true
	c.Take("normalize", &normalize)
	if !normalize && c.Model.Task.Normalized {
		c.Fail("normalize", "it cannot be false, since the last module of this checkpoint normalizes")
	}
	c.Settings["normalize"] = normalize
	if err := cmp.Or(c.Err(), c.Claim.Grow(len(texts)*c.Model.Task.Dimensions*NumberBytes)); err != nil {
		return nil, err
	}
	err = c.Run(len(texts), texts, func(ctx context.Context, options ...host.RunOption) (err error) {
		vectors, err = task.Wrap[task.Embedder](c.Model.Loaded).Embed(ctx, texts, options...)
		return err
	})
	return vectors, err
}

// Rank is the score of the text at an index.
type Rank struct {
	Index int
	Score float32
}

// Ranked returns scores with the best first.
func Ranked(scores []float32) []Rank {
	ranks := make([]Rank, len(scores))
	for i, score := range scores {
		ranks[i] = Rank{i, score}
	}
	slices.SortStableFunc(ranks, func(a, b Rank) int { return cmp.Compare(b.Score, a.Score) })
	return ranks
}

// Rerank returns the texts' ranks. Cohere and TEI score from 0 to 1, whatever the checkpoint
// does, so a score is the sigmoid of its logit unless the request has raw_scores.
func (c *Call) Rerank(query string, texts []string) (ranks []Rank, err error) {
	raw := c.Flag("raw_scores")
	c.Settings["raw_scores"] = true
	err = c.Run(len(texts), append(slices.Clip(texts), query), func(ctx context.Context, options ...host.RunOption) error {
		logits, err := task.Wrap[task.Reranker](c.Model.Loaded).Rerank(ctx, query, texts, options...)
		ranks = Ranked(logits)
		return err
	})
	for i := 0; i < len(ranks) && !raw; i++ {
		ranks[i].Score = float32(1 / (1 + math.Exp(-float64(ranks[i].Score))))
	}
	return ranks, err
}
