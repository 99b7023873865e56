package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// FromGGUF describes the tokenizer in the metadata of a GGUF file. That holds a vocabulary and
// only names the stages, which are here as in the tokenizer.json that the file was made from.
func FromGGUF(metadata map[string]any) (*Tokenizer, error) {
	g := &ggufKeys{values: metadata}
	t := &Tokenizer{Model: Model{Type: "BPE"}, Settings: Settings{NoTypes: true, Roles: map[string]string{}}}
	pieces := get[[]string](g, "tokens", nil)
	kinds := get(g, "token_type", slices.Repeat([]int32{normalPiece}, len(pieces)))
	if len(pieces) == 0 || len(kinds) != len(pieces) {
		return nil, cmp.Or(g.err, fmt.Errorf("%stokens has %d tokens, and token_type has %d", ggufPrefix, len(pieces), len(kinds)))
	}
	for id, piece := range pieces {
		t.Model.Vocabulary.add(piece, 0)
		if kind := kinds[id]; kind == unknownPiece || kind == controlPiece || kind == userDefinedPiece {
			t.Added = append(t.Added, AddedToken{ID: id, Content: piece, Special: kind != userDefinedPiece})
		}
	}
	for role, key := range map[string]string{"bos_token": "bos", "eos_token": "eos", "unk_token": "unknown", "pad_token": "padding"} {
		if id := get(g, key+"_token_id", uint32(len(pieces))); id < uint32(len(pieces)) {
			t.Settings.Roles[role] = pieces[id]
		}
	}

	var addsBOS bool
	var err error
	switch model := get(g, "model", ""); model {
	case "gpt2":
		addsBOS, err = g.byteLevel(t)
	case "llama":
		addsBOS, err = true, g.sentencePiece(t, kinds)
	default:
		err = fmt.Errorf("the %smodel %.40q is not supported, only gpt2 and llama", ggufPrefix, model)
	}
	begin, end := g.enclosing("bos", addsBOS, pieces), g.enclosing("eos", false, pieces)
	t.PostProcessor = template(slices.Concat(begin, []Slot{text("A", 0)}, end), slices.Concat(begin, []Slot{text("B", 0)}, end))
	return t, cmp.Or(g.err, err)
}

const ggufPrefix = "tokenizer.ggml."

// ggufKeys reads the tokenizer's keys, and keeps the first error.
type ggufKeys struct {
	values map[string]any
	err    error
}

func get[T any](g *ggufKeys, key string, otherwise T) T {
	given, found := g.values[ggufPrefix+key]
	if value, ok := given.(T); ok {
		return value
	}
	if found {
		g.err = cmp.Or(g.err, fmt.Errorf("%s%s is a %T, not a %T", ggufPrefix, key, given, otherwise))
	}
	return otherwise
}

// enclosing returns the slot of the token that begins or ends each text, or no slot.
func (g *ggufKeys) enclosing(role string, byDefault bool, pieces []string) []Slot {
	if !get(g, "add_"+role+"_token", byDefault) {
		return nil
	}
	id := get(g, role+"_token_id", uint32(len(pieces)))
	if id >= uint32(len(pieces)) {
		g.err = cmp.Or(g.err, fmt.Errorf("%s%s_token_id is missing, or names no token", ggufPrefix, role))
		return nil
	}
	return []Slot{special(pieces[id], 0)}
}

func (g *ggufKeys) byteLevel(t *Tokenizer) (addsBOS bool, err error) {
	bytes := Stage{Type: "ByteLevel", AddPrefixSpace: new(get(g, "add_space_prefix", false))}
	switch pre := get(g, "pre", ""); pre {
	case "gpt-2", "phi-2":
	case "smollm", "starcoder", "refact":
		t.PreTokenizer = Stages{{Type: "Digits", IndividualDigits: true}}
	case "llama-bpe", "llama3", "llama-v3":
		t.PreTokenizer, bytes.UseRegex = Stages{isolating(llama3Words)}, new(false)
		t.Model.IgnoreMerges, addsBOS = true, true
	case "qwen2", "deepseek-r1-qwen":
		t.PreTokenizer, bytes.UseRegex = Stages{isolating(qwen2Words)}, new(false)
		t.Normalizer = Stages{{Type: "NFC"}}
	default:
		return false, fmt.Errorf("the %spre %.40q is not supported, only gpt-2, smollm, llama-bpe and qwen2", ggufPrefix, pre)
	}
	t.PreTokenizer, t.Decoder = append(t.PreTokenizer, bytes), Stages{{Type: "ByteLevel"}}

	lines := get[[]string](g, "merges", nil)
	if lines == nil {
		return false, errors.New(ggufPrefix + "merges is missing")
	}
	t.Model.Merges = make([]Merge, len(lines))
	for i, line := range lines {
		if err := t.Model.Merges[i].parse(line); err != nil {
			return false, fmt.Errorf("%smerges: %w", ggufPrefix, err)
		}
	}
	return addsBOS, nil
}

func (g *ggufKeys) sentencePiece(t *Tokenizer, kinds []int32) error {
	entries, scores := t.Model.Vocabulary.Entries, get[[]float32](g, "scores", nil)
	if len(scores) != len(entries) {
		return fmt.Errorf("%stokens has %d tokens, and scores has %d", ggufPrefix, len(entries), len(scores))
	}
	if get(g, "remove_extra_whitespaces", false) {
		return errors.New(ggufPrefix + "remove_extra_whitespaces is not supported")
	}
	var normal []Entry
	for id, entry := range entries {
		switch {
		case len(entry.Piece) > maxPieceBytes:
			return fmt.Errorf("%stokens has one of %d bytes, and the limit is %d", ggufPrefix, len(entry.Piece), maxPieceBytes)
		case kinds[id] == normalPiece:
			normal = append(normal, Entry{Piece: entry.Piece, Score: float64(scores[id])})
		case kinds[id] == unknownPiece:
			t.Model.Unknown = &entry.Piece
		}
	}
	slices.SortStableFunc(normal, func(a, b Entry) int { return cmp.Compare(b.Score, a.Score) })
	t.Model.Merges, t.Model.FuseUnknown, t.Model.ByteFallback = mergesOf(normal), true, true

	prefixed := get(g, "add_space_prefix", true)
	if prefixed {
		t.Normalizer = Stages{{Type: "Prepend", Prepend: "▁"}}
	}
	t.Normalizer = append(t.Normalizer, Stage{Type: "Replace", Pattern: Pattern{String: new(" ")}, Content: "▁"})
	t.Decoder = byteFallbackDecoder(prefixed)
	if g.values["general.architecture"] == "phi3" { // its tokens take the spaces after them, and no key says so
		for i, token := range t.Added {
			t.Added[i].StripRight = !slices.Contains([]string{"<unk>", "<s>", "<|endoftext|>"}, token.Content)
		}
	}
	return nil
}
