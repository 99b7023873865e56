package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of a piece in sentencepiece_model.proto, which GGUF shares.
const (
	normalPiece      = 1
	unknownPiece     = 2
	controlPiece     = 3
	userDefinedPiece = 4
)

// maxPieceBytes is SentencePiece's own limit. It bounds the work of finding merges.
const maxPieceBytes = 8000

// fromSentencePiece takes the vocabulary and the normaliser from a SentencePiece model.
func fromSentencePiece(t *Tokenizer, content []byte, c *config, class tokenizerClass) error {
	var pieces []Entry
	var unknown string
	model := "Unigram"
	err := fields(content, func(f field) error {
		switch f.number {
		case 1: // pieces
			entry, kind, err := parsePiece(f.bytes)
			pieces = append(pieces, entry)
			if kind == unknownPiece {
				unknown = entry.Piece
			}
			if kind == controlPiece || kind == userDefinedPiece && class.model == "BPE" {
				t.Added = append(t.Added, AddedToken{Content: entry.Piece, Special: kind == controlPiece})
			}
			return err
		case 2: // trainer_spec
			return fields(f.bytes, func(f field) error {
				if f.number == 3 {
					model = cmp.Or(map[uint64]string{1: "Unigram", 2: "BPE"}[f.integer], "word or character")
				}
				return nil
			})
		case 3: // normalizer_spec
			return fields(f.bytes, func(f field) error {
				if f.number == 2 && len(f.bytes) > 0 {
					t.Normalizer = Stages{{Type: "Precompiled", CharsMap: f.bytes}}
				}
				return nil
			})
		}
		return nil
	})
	if err != nil || len(pieces) < 3 {
		return errors.New("the file is cut short, or is no SentencePiece model")
	}
	if model != class.model && class.model == "BPE" {
		return fmt.Errorf("expected a BPE model, got a %s model", model)
	}
	if class.renumber != nil {
		pieces = class.renumber(pieces, c)
	}
	for id, entry := range pieces {
		t.Model.Vocabulary.add(entry.Piece, entry.Score)
		if entry.Piece == unknown && t.Model.UnknownID == nil {
			t.Model.UnknownID = &id
		}
	}
	if t.Model.Vocabulary.Scored = class.model == "Unigram"; class.model == "BPE" {
		t.Model.Merges = mergesOf(t.Model.Vocabulary.Entries)
	}
	return nil
}

func parsePiece(message []byte) (entry Entry, kind uint64, err error) {
	err = fields(message, func(f field) error {
		switch f.number {
		case 1:
			if entry.Piece = string(f.bytes); !utf8.Valid(f.bytes) || len(f.bytes) > maxPieceBytes {
				return errors.New("invalid piece")
			}
		case 2:
			entry.Score = float64(math.Float32frombits(uint32(f.integer)))
		case 3:
			kind = f.integer
		}
		return nil
	})
	return entry, kind, err
}

// mergesOf finds every way to make each piece from two others. Earlier pieces merge first.
func mergesOf(pieces []Entry) (merges []Merge) {
	known := make(map[string]bool, len(pieces))
	for _, entry := range pieces {
		known[entry.Piece] = true
	}
	for _, entry := range pieces {
		for i := range entry.Piece {
			if left, right := entry.Piece[:i], entry.Piece[i:]; i > 0 && known[left] && known[right] {
				merges = append(merges, Merge{left, right})
			}
		}
	}
	return merges
}

func xlmRobertaPieces(pieces []Entry, _ *config) []Entry {
	return slices.Concat([]Entry{{Piece: "<s>"}, {Piece: "<pad>"}, {Piece: "</s>"}, {Piece: "<unk>"}}, pieces[3:], []Entry{{Piece: "<mask>"}})
}

func camembertPieces(pieces []Entry, _ *config) []Entry {
	first := []Entry{{Piece: "<s>NOTUSED"}, {Piece: "<pad>"}, {Piece: "</s>NOTUSED"}, {Piece: "<unk>"}, {Piece: "<unk>NOTUSED", Score: -100}}
	return slices.Concat(first, pieces[1:], []Entry{{Piece: "<mask>"}})
}

func t5Pieces(pieces []Entry, c *config) []Entry {
	for i := Or(c.ExtraIDs, 100) - 1; i >= 0; i-- {
		pieces = append(pieces, Entry{Piece: sentinel(i)})
	}
	return pieces
}

func sentinel(i int) string { return fmt.Sprintf("<extra_id_%d>", i) }

// field is one field of a protobuf message.
type field struct {
	number  protowire.Number
	integer uint64
	bytes   []byte
}

func fields(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		_, _, tag := protowire.ConsumeTag(message)
		f := field{number: number}
		switch value := message[tag:n]; kind {
		case protowire.VarintType:
			f.integer, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(value)
			f.integer = uint64(bits)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}
