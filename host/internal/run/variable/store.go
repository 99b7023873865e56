package variable

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Store has a host's variables. All the loads of one of the config's models share its
// variables, so an update reaches the plans that use the model, and outlasts a reload.
type Store struct {
	budget  *storage.Budget
	seed    maphash.Seed
	loading lock

	mu      sync.Mutex
	entries map[key]*entry
}

// key has the initial value's type and hash, so that a file which has changed starts anew.
type key struct {
	model, name, typ string
	hash             uint64
}

type entry struct {
	*Variable
	holds int
}

// NewStore returns a store whose variables count against the budget.
func NewStore(budget *storage.Budget) *Store {
	return &Store{budget: budget, seed: maphash.MakeSeed(), loading: make(lock, 1), entries: map[key]*entry{}}
}

// Load returns a hold on the variable that starts as an initializer of the named model.
func (s *Store) Load(ctx context.Context, model string, file *onnx.File, initial *onnx.Tensor) (*Variable, error) {
	if initial.DType == abi.String {
		return nil, errors.New("a tensor of strings cannot be a variable")
	}
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	if err := read(file, initial, func(r io.Reader) (int64, error) { return io.Copy(&hash, r) }); err != nil {
		return nil, err
	}
	k := key{model, initial.Name, value.Describe(initial.DType, initial.Dims), hash.Sum64()}
	if err := s.loading.acquire(ctx); err != nil {
		return nil, err
	}
	defer s.loading.release()
	if v := s.hold(k, nil); v != nil {
		return v, nil
	}
	v := &Variable{DType: initial.DType, Dims: initial.Dims, budget: s.budget, updating: make(lock, 1), pinning: make(lock, 1)}
	if err := v.fill(ctx, file, initial); err != nil {
		return nil, err
	}
	return s.hold(k, v), nil
}

func (v *Variable) fill(ctx context.Context, file *onnx.File, initial *onnx.Tensor) (err error) {
	if err := v.reserve(ctx); err != nil {
		return err
	}
	defer v.budget.End()
	if v.current, err = v.allocate(); err != nil {
		return err
	}
	v.budget.MarkFixed(storage.Footprint(v.size()))
	if err = read(file, initial, func(r io.Reader) (int, error) { return io.ReadFull(r, v.current.Bytes()) }); err != nil {
		v.free()
	}
	return err
}

func read[N int | int64](file *onnx.File, t *onnx.Tensor, consume func(io.Reader) (N, error)) (err error) {
	var r io.Reader = bytes.NewReader(t.Data)
	if t.Extent != nil {
		if r, err = file.Open(t.Extent); err != nil {
			return err
		}
	}
	_, err = consume(r)
	return err
}

// hold adds a hold to the variable with the given key, which is fresh if that is not nil.
func (s *Store) hold(k key, fresh *Variable) *Variable {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fresh != nil {
		s.entries[k] = &entry{Variable: fresh}
	}
	e := s.entries[k]
	if e == nil {
		return nil
	}
	e.holds++
	return e.Variable
}

// Release drops a hold, whose owner must have no update under way. The last frees the variable.
func (s *Store) Release(v *Variable) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, e := range s.entries {
		if e.Variable != v {
			continue
		}
		e.holds--
		if e.holds == 0 {
			delete(s.entries, k)
			v.free()
		}
	}
}

func (v *Variable) free() {
	v.budget.MarkFixed(-storage.Footprint(v.size()))
	v.dropSpare()
	v.current.Release()
}

// Trim frees the spare copies.
func (s *Store) Trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		e.dropSpare()
	}
}

// Bytes is the size of the variables' current copies.
func (s *Store) Bytes() (total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		total += e.size()
	}
	return total
}
