package main

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

// countLetters stands in for the model.
func countLetters(_ context.Context, texts []string, _ ...host.RunOption) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, []float32{float32(strings.Count(text, "a")), float32(strings.Count(text, "b"))})
	}
	return vectors, nil
}

func TestSearch(t *testing.T) {
	x, err := newIndex(t.Context(), countLetters, "\ufeffab\r\n\r\nbb")
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"q=b":     `[{"score":2,"document":"bb"},{"score":1,"document":"ab"}]`,
		"q=a&n=1": `[{"score":1,"document":"ab"}]`,
		"q=a&n=0": "expected ?q=TEXT",
		"q=+":     "expected ?q=TEXT",
	} {
		reply := httptest.NewRecorder()
		x.ServeHTTP(reply, httptest.NewRequest("GET", "/search?"+query, nil))
		if !strings.HasPrefix(reply.Body.String(), want) {
			t.Errorf("%s: got %s, want %s", query, reply.Body, want)
		}
	}
	if _, err := newIndex(t.Context(), countLetters, " \n"); err == nil {
		t.Error("an empty file was taken")
	}
}
