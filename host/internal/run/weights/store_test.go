package weights

import (
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/internal/storage"
)

func newStore() *Store { return &Store{Budget: storage.NewBudget(1<<30, func() {})} }

func pieceOf(content string) Piece {
	return Piece{len(content), func() (io.Reader, error) { return strings.NewReader(content), nil }}
}

func intern(t *testing.T, s *Store, content string) *Bundle {
	t.Helper()
	b, err := s.Intern(t.Context(), []Piece{pieceOf("first"), pieceOf(content)})
	if err != nil {
		t.Error(err)
	} else if !strings.HasPrefix(string(b.Segment.Bytes()[b.Offsets[1]:]), content) {
		t.Error("the bundle does not have the piece's bytes")
	}
	return b
}

func TestConcurrentLoadsShareOneBundleUntilTheLastRelease(t *testing.T) {
	s, bundles := newStore(), make([]*Bundle, 8)
	var loads sync.WaitGroup
	for i := range bundles {
		loads.Go(func() { bundles[i] = intern(t, s, strings.Repeat("w", 2*chunkSize)) })
	}
	loads.Wait()
	for _, b := range bundles {
		if b != bundles[0] || s.Budget.Used() != b.size() {
			t.Fatalf("the budget has %d bytes for bundles of %d", s.Budget.Used(), b.size())
		}
		b.Release()
	}
	if s.Bytes() != 0 || s.Budget.Used() != 0 {
		t.Errorf("the store keeps %d bytes, and the budget %d", s.Bytes(), s.Budget.Used())
	}
}

func TestWeightsThatDifferInTheLastByteAreNotShared(t *testing.T) {
	s, same := newStore(), strings.Repeat("w", chunkSize)
	a, b := intern(t, s, same+"a"), intern(t, s, same+"b")
	defer a.Release()
	defer b.Release()
	if a == b {
		t.Error("they share a bundle")
	}
}

func TestATruncatedFileLeavesNothingBehind(t *testing.T) {
	s, truncated := newStore(), pieceOf("short")
	truncated.Size++
	if _, err := s.Intern(t.Context(), []Piece{truncated}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
	if s.Bytes() != 0 || s.Budget.Used() != 0 {
		t.Errorf("the store keeps %d bytes, and the budget %d", s.Bytes(), s.Budget.Used())
	}
}
