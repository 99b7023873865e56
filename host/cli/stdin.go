package cli

import (
	"context"
	"io"
	"os"
)

// untilStdinCloses returns a context that ends with stdin. The system closes a dead
// parent's end of a pipe, however it died.
func untilStdinCloses(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
	}()
	return ctx
}
