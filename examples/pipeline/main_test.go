package main

import (
	"io"
	"strings"
	"testing"
)

func TestTheConsumerReadsWhatTheProducerDrew(t *testing.T) {
	const want = "float32[4, 12, 12] reads 1704\nfloat32[2, 12, 12] reads 47\nfloat32[3, 12, 12] reads 100\n"
	handles, pipe := io.Pipe()
	go func() { pipe.CloseWithError(produce(t.Context(), pipe)) }()
	var got strings.Builder
	if err := consume(t.Context(), "../digits/digits.onnx", handles, &got); err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}
