package main

import (
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	const want = "[3 4] points north (cosine 0.80)\n[-12 5] points west (cosine 0.92)\n[0 -2] points south (cosine 1.00)\n"
	var got strings.Builder
	if err := run(t.Context(), &got); err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}
