package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host"
)

const defaultMatches = 3

// encodeFunc returns a vector of length 1 for each text.
type encodeFunc func(context.Context, []string, ...host.RunOption) ([][]float32, error)

// index ranks documents by the cosine between their vectors and a query's.
type index struct {
	encode    encodeFunc
	documents []string
	vectors   [][]float32
}

type match struct {
	Score    float32 `json:"score"`
	Document string  `json:"document"`
}

// newIndex takes each line that is not blank as a document.
func newIndex(ctx context.Context, encode encodeFunc, lines string) (x *index, err error) {
	x = &index{encode: encode}
	for line := range strings.Lines(strings.TrimPrefix(lines, "\ufeff")) {
		if document := strings.TrimSpace(line); document != "" {
			x.documents = append(x.documents, document)
		}
	}
	if len(x.documents) == 0 {
		return nil, errors.New("there are no documents")
	}
	x.vectors, err = encode(ctx, x.documents)
	return x, err
}

func (x *index) rank(query []float32) []match {
	matches := make([]match, len(x.documents))
	for i, vector := range x.vectors {
		matches[i].Document = x.documents[i]
		for j, element := range vector {
			matches[i].Score += element * query[j]
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.Score, a.Score) })
	return matches
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := strings.TrimSpace(r.FormValue("q"))
	count, err := strconv.Atoi(cmp.Or(r.FormValue("n"), strconv.Itoa(defaultMatches)))
	if query == "" || err != nil || count < 1 {
		http.Error(w, "expected ?q=TEXT, and perhaps &n=COUNT from 1 up", http.StatusBadRequest)
		return
	}
	vectors, err := x.encode(r.Context(), []string{query})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(x.rank(vectors[0])[:min(count, len(x.documents))]) // the client may have gone
}
