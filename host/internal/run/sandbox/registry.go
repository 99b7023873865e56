// Package sandbox is the host's side of custom ops. It keeps a bounded pool of
// processes for each op, and makes the op an operator whose host step calls one.
package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/run/stream"
)

// Registry has the ops that a host's models use, so that they share sandboxes. The
// zero Registry is empty.
type Registry struct {
	mu     sync.Mutex
	ops    map[identity]*Op
	closed bool
}

// identity tells ops apart: a file that has changed since an earlier load is another op.
type identity [sha256.Size]byte

func (s *Spec) identity() identity {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %x %d %d %d", s.Name, sha256.Sum256(s.Module), s.Timeout, s.Memory, s.Sandboxes)
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		fmt.Fprintf(hash, " %q %x", name, sha256.Sum256(s.Files[name]))
	}
	return identity(hash.Sum(nil))
}

// Holds is the ops that one model keeps open.
type Holds []*Op

// Open returns an op whose signature is known, and adds it to holds even if it fails.
func (r *Registry) Open(ctx context.Context, spec Spec, holds *Holds) (*Op, error) {
	op, err := r.hold(spec)
	if err != nil {
		return nil, err
	}
	*holds = append(*holds, op)
	return op, op.describe(ctx)
}

func (r *Registry) hold(spec Spec) (op *Op, err error) {
	id := spec.identity()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, stream.ErrClosed
	}
	if op = r.ops[id]; op == nil {
		if op, err = newOp(spec); err != nil {
			return nil, err
		}
		if r.ops == nil {
			r.ops = map[identity]*Op{}
		}
		op.registry, op.id, r.ops[id] = r, id, op
	}
	op.holders++
	return op, nil
}

// Release ends the sandboxes of the ops that nothing else holds. No call may be under way.
func (h Holds) Release() {
	for _, op := range h {
		r := op.registry
		r.mu.Lock()
		op.holders--
		last := op.holders == 0
		if last {
			delete(r.ops, op.id)
		}
		r.mu.Unlock()
		if last {
			op.close()
			op.free()
		}
	}
}

// Close ends every sandbox, which fails the calls that are under way.
func (r *Registry) Close() {
	r.mu.Lock()
	ops := slices.Collect(maps.Values(r.ops))
	r.closed = true
	r.mu.Unlock()
	for _, op := range ops {
		op.close()
	}
}

// Stats describes an op's sandboxes.
type Stats struct {
	// PIDs are the IDs of their processes, and Calls is how many RPCs those have been
	// sent. A warm call adds none.
	PIDs  []int
	Calls int64
	// Restarts is how many processes have replaced one that died or was killed.
	Restarts  int
	Sandboxes stream.Stats
}

// Stats describes each op, by name.
func (r *Registry) Stats() map[string]Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := map[string]Stats{}
	for _, op := range r.ops {
		s := Stats{Restarts: int(op.restarts.Load()), Sandboxes: op.pool.Stats()}
		for _, p := range op.living() {
			s.PIDs, s.Calls = append(s.PIDs, p.PID()), s.Calls+p.Calls()
		}
		all[op.Name] = s
	}
	return all
}
