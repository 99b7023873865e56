package main

import (
	"context"
	"errors"
	"os"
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
