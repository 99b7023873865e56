package main

import (
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	const want = "sums: [6 60] [2 20]\nrow 2 is now [500 5000]\nsums: [504 5040] [500 5000]\n"
	var got strings.Builder
	err := withServer(t.Context(), func(address string) error { return run(t.Context(), address, &got) })
	if err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}
