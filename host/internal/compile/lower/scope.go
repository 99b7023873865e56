package lower

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// frame is the main graph or one call of a function.
type frame struct {
	opsets     map[string]int
	attributes map[string]any
	depth      int
}

// scope is the names that one graph or call defines.
type scope struct {
	*frame
	outer *scope
	slots map[string]*Slot
	body  *Body // where nodes go
}

func (s *scope) define(name string) *Slot {
	if name == "" {
		return nil
	}
	s.slots[name] = &Slot{Name: name}
	return s.slots[name]
}

func (s *scope) lookup(name string) *Slot {
	if slot, ok := s.slots[name]; ok || name == "" {
		return slot
	}
	if s.outer == nil {
		ir.Fail("nothing defines the tensor %q", name)
	}
	slot := s.outer.lookup(name)
	if slot != nil && !slices.Contains(s.body.captures, slot) {
		s.body.captures = append(s.body.captures, slot)
	}
	return slot
}
