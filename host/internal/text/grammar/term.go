package grammar

import (
	"fmt"
	"maps"
	"slices"
)

// A term is a set of byte strings: a regular expression that may also intersect, negate and refer to itself.
// Its derivative by a byte is the term for what may follow that byte. Equal terms have one number, so
// terms are the states of an automaton, of which only the part that an answer reaches is ever made.
type term int32

const (
	never term = iota // has no string
	done              // has only the empty one
)

type kind uint8

const (
	constant   kind = iota
	byteRange       // a byte from least to most
	sequence        // a, then b
	union           // a or b; a is no union
	both            // a and b
	complement      // all but a
	repetition      // a, from least to most times
	reference       // targets[least], which is never the empty string
	multiple        // digits that make a multiple of most, after some that left the remainder least
)

const unbounded = -1

type node struct {
	kind        kind
	a, b        term
	least, most int32
	// accepts is set if the term has the empty string.
	accepts bool
}

// terms makes terms and their derivatives. It panics with a refusal when its work runs out.
type terms struct {
	nodes   []node
	numbers map[node]term
	targets []term
	// cuts has the bytes at which a range starts or has ended. Those between two cuts are all alike.
	cuts [257]bool

	derived map[step]term
	// live says of intersections whether they have any string. No other term but never can be without.
	live map[term]bool
	work int
}

type step struct {
	from term
	by   byte
}

// refusal is the panic that stops a compilation or a mask.
type refusal struct{ error }

func refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

func try(f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r, ok := cause.(refusal)
			if !ok {
				panic(cause)
			}
			err = r.error
		}
	}()
	f()
	return nil
}

// maxWork bounds a compilation, and the mask of each token.
const maxWork = 1 << 21

func newTerms() *terms {
	return &terms{nodes: []node{never: {}, done: {accepts: true}}, numbers: map[node]term{}, derived: map[step]term{}, live: map[term]bool{}}
}

func (t *terms) clone() *terms {
	return &terms{slices.Clone(t.nodes), maps.Clone(t.numbers), t.targets, t.cuts, map[step]term{}, maps.Clone(t.live), 0}
}

func (t *terms) spend() {
	if t.work++; t.work > maxWork {
		refuse("it is too large or too intricate to follow")
	}
}

func (t *terms) intern(n node) term {
	t.spend()
	x, ok := t.numbers[n]
	if !ok {
		x = term(len(t.nodes))
		t.nodes, t.numbers[n] = append(t.nodes, n), x
	}
	return x
}

func (t *terms) accepts(x term) bool { return t.nodes[x].accepts }

func (t *terms) span(least, most byte) term {
	if least > most {
		return never
	}
	t.cuts[least], t.cuts[int(most)+1] = true, true
	return t.intern(node{kind: byteRange, least: int32(least), most: int32(most)})
}

func (t *terms) literal(text string) term {
	x := done
	for i := len(text) - 1; i >= 0; i-- {
		x = t.seq(t.span(text[i], text[i]), x)
	}
	return x
}

func (t *terms) seq(parts ...term) term {
	x := done
	for _, a := range slices.Backward(parts) {
		switch {
		case a == never:
			return never
		case x == done:
			x = a
		case a != done:
			x = t.intern(node{kind: sequence, a: a, b: x, accepts: t.accepts(a) && t.accepts(x)})
		}
	}
	return x
}

// members appends the terms that x joins in one way, or else x.
func (t *terms) members(list []term, k kind, x term) []term {
	for ; t.nodes[x].kind == k; x = t.nodes[x].b {
		t.spend()
		list = append(list, t.nodes[x].a)
	}
	return append(list, x)
}

// join gives a union or an intersection one form, whatever the order of its parts.
func (t *terms) join(k kind, parts []term) term {
	var list []term
	for _, part := range parts {
		if part != never {
			list = t.members(list, k, part)
		} else if k == both {
			return never
		}
	}
	slices.Sort(list)
	x := never
	for _, a := range slices.Compact(list) {
		if x == never {
			x = a
			continue
		}
		accepts := t.accepts(a) && t.accepts(x) || k == union && (t.accepts(a) || t.accepts(x))
		x = t.intern(node{kind: k, a: a, b: x, accepts: accepts})
	}
	return x
}

func (t *terms) or(parts ...term) term { return t.join(union, parts) }
func (t *terms) optional(x term) term  { return t.or(done, x) }

// and takes terms that have no references. One of them, at least, is no complement.
func (t *terms) and(parts ...term) term {
	if x := t.join(both, parts); t.nodes[x].kind != both || t.hasString(x) {
		return x
	}
	return never
}

func (t *terms) not(x term) term {
	return t.intern(node{kind: complement, a: x, accepts: !t.accepts(x)})
}

func (t *terms) repeat(x term, least, most int) term {
	switch {
	case most != unbounded && least > most, x == never && least > 0:
		return never
	case most == 0 || x == never || x == done:
		return done
	case t.accepts(x):
		least = 0
	}
	return t.intern(node{kind: repetition, a: x, least: int32(least), most: int32(most), accepts: least == 0})
}

func (t *terms) multipleOf(modulus, remainder int32) term {
	return t.intern(node{kind: multiple, least: remainder, most: modulus, accepts: remainder == 0})
}

func (t *terms) derive(x term, c byte) term {
	n := t.nodes[x]
	switch n.kind {
	case constant:
		return never
	case byteRange:
		if int32(c) < n.least || int32(c) > n.most {
			return never
		}
		return done
	}
	next, ok := t.derived[step{x, c}]
	if ok {
		return next
	}
	t.spend()
	switch n.kind {
	case sequence:
		if next = t.seq(t.derive(n.a, c), n.b); t.accepts(n.a) {
			next = t.or(next, t.derive(n.b, c))
		}
	case union:
		next = t.or(t.deriveEach(union, x, c)...)
	case both:
		next = t.and(t.deriveEach(both, x, c)...)
	case complement:
		next = t.not(t.derive(n.a, c))
	case repetition:
		if next = t.derive(n.a, c); next != never {
			next = t.seq(next, t.repeat(n.a, max(int(n.least)-1, 0), max(int(n.most)-1, unbounded)))
		}
	case reference:
		next = t.derive(t.targets[n.least], c)
	case multiple:
		if c >= '0' && c <= '9' {
			next = t.multipleOf(n.most, (10*n.least+int32(c-'0'))%n.most)
		}
	}
	t.derived[step{x, c}] = next
	return next
}

func (t *terms) deriveEach(k kind, x term, c byte) []term {
	list := t.members(nil, k, x)
	for i, member := range list {
		list[i] = t.derive(member, c)
	}
	return list
}

// hasString searches an intersection for a string, so that an answer is never led to where it cannot end.
func (t *terms) hasString(start term) bool {
	if live, known := t.live[start]; known {
		return live
	}
	parents := map[term]term{start: never}
	for queue := []term{start}; len(queue) > 0; queue = queue[1:] {
		x := queue[0]
		live, known := t.live[x]
		if live || t.accepts(x) {
			for ; x != never; x = parents[x] {
				t.live[x] = true
			}
			return true
		}
		for c := 0; c < 256 && !known; c++ {
			if c > 0 && !t.cuts[c] {
				continue
			}
			t.spend()
			next := t.join(both, t.deriveEach(both, x, byte(c)))
			if _, seen := parents[next]; !seen && next != never {
				parents[next], queue = x, append(queue, next)
			}
		}
	}
	for x := range parents {
		t.live[x] = false
	}
	return false
}

func (t *terms) matches(x term, text string) bool {
	for i := 0; i < len(text) && x != never; i++ {
		x = t.derive(x, text[i])
	}
	return t.accepts(x)
}
