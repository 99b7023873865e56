package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// tokenizerFile is the part of Hugging Face's tokenizer.json that is used.
type tokenizerFile struct {
	Added []struct {
		ID      int64
		Content string
		Special bool
	} `json:"added_tokens"`
	Normalizer any
	Splitter   splitter `json:"pre_tokenizer"`
	Model      struct {
		Vocab  map[string]int64
		Merges []pair
	}
}

type splitter struct {
	Type             string
	Steps            []splitter `json:"pretokenizers"`
	IndividualDigits bool       `json:"individual_digits"`
	AddPrefixSpace   bool       `json:"add_prefix_space"`
}

// pair is written as "a b" in older files, and as ["a", "b"] in newer ones.
type pair [2]string

func (p *pair) UnmarshalJSON(data []byte) error {
	var joined string
	if json.Unmarshal(data, &joined) != nil {
		return json.Unmarshal(data, (*[2]string)(p))
	}
	p[0], p[1], _ = strings.Cut(joined, " ")
	return nil
}

func readTokenizer(path string) (*tokenizer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := parseTokenizer(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func parseTokenizer(data []byte) (*tokenizer, error) {
	var file tokenizerFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	t := &tokenizer{ids: map[string]int64{}, pieces: map[int64]string{}, special: map[int64]bool{}, ranks: map[[2]string]int{}}
	s := file.Splitter
	if len(s.Steps) == 2 && s.Steps[0].IndividualDigits {
		s, t.lonelyDigits = s.Steps[1], true
	}
	if s.Type != "ByteLevel" || s.AddPrefixSpace || file.Normalizer != nil {
		return nil, errors.New("expected a byte-level tokenizer that splits words as GPT-2's or SmolLM's does")
	}
	toBytes := byteSpelling()
	for spelled, id := range file.Model.Vocab {
		piece := toBytes.Replace(spelled)
		t.ids[piece], t.pieces[id] = id, piece
	}
	for _, added := range file.Added {
		t.ids[added.Content], t.pieces[added.ID], t.special[added.ID] = added.ID, added.Content, added.Special
	}
	for rank, p := range file.Model.Merges {
		t.ranks[[2]string{toBytes.Replace(p[0]), toBytes.Replace(p[1])}] = rank
	}
	return t, nil
}

// byteSpelling undoes how the file spells bytes: a visible one as its character in
// Latin-1, and the others as the characters from U+0100 on.
func byteSpelling() *strings.Replacer {
	var pairs []string
	spare := rune(0x100)
	for b := range rune(0x100) {
		letter := b
		if b <= ' ' || b >= 0x7F && b <= 0xA0 || b == 0xAD {
			letter, spare = spare, spare+1
		}
		pairs = append(pairs, string(letter), string([]byte{byte(b)}))
	}
	return strings.NewReplacer(pairs...)
}
