package task

import (
	"context"
	"image"
	"slices"

	"github.com/tenon-runtime/tenon/host"
)

// Class is the best label for a text or a picture.
type Class struct {
	Label string
	Score float32
	// Scores has every label's score, in the order of the labels.
	Scores []float32
}

// Classifier chooses among the labels that a checkpoint was trained on, which its Task lists.
type Classifier struct{ model }

// NewClassifier loads a classifier of texts or of pictures. Its settings are raw_scores and, for texts, truncate.
func NewClassifier(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*Classifier, error) {
	return load[Classifier](ctx, h, target, "classify", options)
}

// Classify returns the class of each text.
func (c *Classifier) Classify(ctx context.Context, texts []string, options ...host.RunOption) ([]Class, error) {
	return collect(ctx, c.model, textRows(texts), nil, options, classes)
}

// ClassifyImages returns the class of each picture.
func (c *Classifier) ClassifyImages(ctx context.Context, images []image.Image, options ...host.RunOption) ([]Class, error) {
	return collect(ctx, c.model, imageRows(images), nil, options, classes)
}

// ZeroShot chooses among labels that each call gives.
type ZeroShot struct{ model }

// NewZeroShot loads a model of inference for texts, or CLIP for pictures. Its settings are
// hypothesis_template, truncate and, for texts, multi_label.
func NewZeroShot(ctx context.Context, h *host.Host, target string, options ...host.LoadOption) (*ZeroShot, error) {
	return load[ZeroShot](ctx, h, target, "zero-shot", options)
}

// Classify returns the class of each text.
func (z *ZeroShot) Classify(ctx context.Context, texts, labels []string, options ...host.RunOption) ([]Class, error) {
	return collect(ctx, z.model, textRows(texts), inputs{"labels": labels}, options, classes)
}

// ClassifyImages returns the class of each picture.
func (z *ZeroShot) ClassifyImages(ctx context.Context, images []image.Image, labels []string, options ...host.RunOption) ([]Class, error) {
	return collect(ctx, z.model, imageRows(images), inputs{"labels": labels}, options, classes)
}

func classes(out *outputs, _ int) []Class {
	labels, found := column[string](out, "label", out.rows), make([]Class, out.rows)
	for i, scores := range out.matrix("scores") {
		found[i] = Class{labels[i], slices.Max(scores), scores}
	}
	return found
}
