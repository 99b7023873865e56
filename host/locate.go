package host

import (
	"context"

	"github.com/tenon-runtime/tenon/host/internal/source/hub"
)

// Locate returns the path of a file that goes with a model, such as its tokenizer. It
// downloads and caches an hf:// URL as Load does, and returns any other name as it is.
func (h *Host) Locate(ctx context.Context, file string) (string, error) {
	if !hub.IsURL(file) {
		return file, nil
	}
	path, _, err := h.fetch(ctx, file)
	return path, err
}

func (h *Host) hubReporter() hub.Reporter {
	return hub.Reporter{Progress: h.config.Progress, Logger: h.config.Logger}
}
