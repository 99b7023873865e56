package main

import (
	"bytes"
	"os"
	"testing"
)

func TestPageIsCurrent(t *testing.T) {
	want, err := render()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(target)
	if err != nil {
		t.Fatal(err)
	}
	plain := func(page []byte) []byte { return bytes.ReplaceAll(page, []byte("\r"), nil) }
	if !bytes.Equal(plain(got), plain(want)) {
		t.Error("docs/operators.md is out of date: run `go generate ./host/internal/compile/operators/docgen`")
	}
}
