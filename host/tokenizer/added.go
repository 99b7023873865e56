package tokenizer

import (
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/text/segment"
	"github.com/tenon-runtime/tenon/host/internal/text/spec"
	"github.com/tenon-runtime/tenon/host/internal/text/subword"
)

// addedTokens are those that are found in a text before the model sees it.
type addedTokens struct {
	ids  map[string]int
	byID map[int]spec.AddedToken

	raw, normalized *segment.Added // for the text before the normaliser, and after it
	spelling        map[int]string // each token as it is found and decoded
}

// numberAdded gives each token its id in the model, or else the next that is free. The ids in
// the files play no part, as in Hugging Face's tokenizers.
func numberAdded(tokens []spec.AddedToken, model *subword.Model) addedTokens {
	a := addedTokens{ids: map[string]int{}, byID: map[int]spec.AddedToken{}}
	free := model.Size
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		if id, ok := a.ids[token.Content]; ok {
			token.ID, token.Special = id, token.Special || a.byID[id].Special
		} else if token.ID = model.ID(token.Content); token.ID < 0 {
			token.ID = free
			free++
		}
		a.ids[token.Content], a.byID[token.ID] = token.ID, token
	}
	return a
}

// index prepares to find the tokens in texts that go through a normaliser.
func (a *addedTokens) index(normalizer segment.Normalizer) (err error) {
	var raw, normalized []spec.AddedToken
	var content segment.Text
	var buffers [2]segment.Text
	a.spelling = make(map[int]string, len(a.byID))
	for _, id := range slices.Sorted(maps.Keys(a.byID)) {
		token := a.byID[id]
		if token.Normalized {
			content.Set(token.Content)
			token.Content = string(normalizer.Apply(content, &buffers).Bytes)
			normalized = append(normalized, token)
		} else {
			raw = append(raw, token)
		}
		a.spelling[id] = token.Content
	}
	if a.raw, err = segment.NewAdded(raw); err == nil {
		a.normalized, err = segment.NewAdded(normalized)
	}
	return err
}
