package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// readFile takes a path or an hf:// URL.
func readFile(ctx context.Context, h *host.Host, name string) ([]byte, error) {
	path, err := h.Locate(ctx, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func readTokenizer(ctx context.Context, h *host.Host, name string) (*tokenizer.Tokenizer, error) {
	content, err := readFile(ctx, h, name)
	if err != nil {
		return nil, err
	}
	return tokenizer.Parse(content)
}

// encode takes text as plain text, even where it spells a special token. With chat, it makes
// the text the user's turn of a conversation, and begins the answer.
func encode(t *tokenizer.Tokenizer, text string, chat bool) ([]int, error) {
	t = t.Plain()
	if !chat {
		return t.Encode(text), nil
	}
	start, hasStart := t.ID("<|im_start|>")
	end, hasEnd := t.ID("<|im_end|>")
	if !hasStart || !hasEnd {
		return nil, errors.New("the tokenizer lacks ChatML's <|im_start|> and <|im_end|>")
	}
	bare := func(text string) (ids []int) {
		for _, token := range t.Tokenize(text) {
			ids = append(ids, token.ID)
		}
		return ids
	}
	return slices.Concat([]int{start}, bare("user\n"+text), []int{end}, bare("\n"), []int{start}, bare("assistant\n")), nil
}

// room returns how many tokens the model can write after a prompt, by the config.json beside
// its tokenizer. Without that file no limit is known.
func room(ctx context.Context, h *host.Host, tokenizerFile string, prompt []int) (int, error) {
	folder, _ := filepath.Split(tokenizerFile)
	content, err := readFile(ctx, h, folder+"config.json")
	if errors.Is(err, fs.ErrNotExist) {
		return math.MaxInt, nil
	}
	if err != nil {
		return 0, err
	}
	var config struct {
		Positions     int `json:"max_position_embeddings"`
		GPT2Positions int `json:"n_positions"`
	}
	if err := json.Unmarshal(content, &config); err != nil {
		return 0, fmt.Errorf("%sconfig.json: %w", folder, err)
	}
	limit := cmp.Or(config.Positions, config.GPT2Positions, math.MaxInt32)
	if len(prompt) > limit {
		return 0, fmt.Errorf("the prompt has %d tokens, and the model's limit is %d", len(prompt), limit)
	}
	return limit - len(prompt) + 1, nil // the last token is written but never read
}
