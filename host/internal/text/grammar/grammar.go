// Package grammar makes a model's answer follow a JSON Schema. It takes a schema and the bytes of a
// vocabulary, and says at each step which tokens can still lead to a valid answer. Package pipeline calls it.
package grammar

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

// Grammar is a compiled schema. It is safe for concurrent use.
type Grammar struct {
	terms *terms
	start term
}

// Compile reads a JSON Schema. Its error names a keyword that is not supported, and where it stands.
func Compile(schema []byte) (*Grammar, error) {
	c := newCompiler()
	g := &Grammar{terms: c.terms}
	err := try(func() {
		if g.start = c.seq(c.space, c.value(0, parse(schema))); g.start == never {
			refuse("no value satisfies it")
		}
	})
	if err != nil {
		return nil, err
	}
	c.derived = nil
	return g, nil
}

// Vocabulary is a trie of the tokens, laid out so that a mask reads it once from start to end.
type Vocabulary struct {
	tokens  [][]byte
	trie    []branch
	longest int
}

type branch struct {
	// token ends here, or is -1. skip is the next branch that is not below this one.
	token, skip, depth int32
	label              byte
}

// NewVocabulary takes the bytes of each token. One that has none is never allowed.
func NewVocabulary(tokens [][]byte) *Vocabulary {
	v, order := &Vocabulary{tokens: tokens}, make([]int32, 0, len(tokens))
	for id, token := range tokens {
		if len(token) > 0 {
			order, v.longest = append(order, int32(id)), max(v.longest, len(token))
		}
	}
	slices.SortFunc(order, func(a, b int32) int { return bytes.Compare(tokens[a], tokens[b]) })
	var path []int
	leave := func(depth int) {
		for _, i := range path[depth:] {
			v.trie[i].skip = int32(len(v.trie))
		}
		path = path[:depth]
	}
	for _, id := range order {
		token, shared := tokens[id], 0
		for shared < min(len(path), len(token)-1) && v.trie[path[shared]].label == token[shared] { // Twins each get a last branch.
			shared++
		}
		for leave(shared); len(path) < len(token); {
			v.trie = append(v.trie, branch{token: -1, depth: int32(len(path)), label: token[len(path)]})
			path = append(path, len(v.trie)-1)
		}
		v.trie[len(v.trie)-1].token = id
	}
	leave(0)
	return v
}

// Matcher follows one answer.
type Matcher struct {
	*terms
	vocabulary *Vocabulary
	state      term

	// alike has, for each byte, the first that no term tells from it.
	alike [256]byte
	// moves has a row of 256 for each term in states, which says where each byte leads. 0 is not yet known.
	moves  []row
	states []term
	rows   map[term]row
	masks  map[term][]uint64
}

// row is an offset in moves, or blocked.
type row int32

const blocked row = -1

// The tables are dropped when they pass these sizes, which come to about 20 MB.
const maxStates, maxMasks, maxDerived = 4096, 256, 1 << 18

// maxTerms bounds what cannot be dropped.
const maxTerms = 1 << 22

// NewMatcher starts an answer.
func (g *Grammar) NewMatcher(v *Vocabulary) *Matcher {
	m := &Matcher{terms: g.terms.clone(), vocabulary: v, state: g.start}
	for c := 1; c < 256; c++ {
		if m.alike[c] = m.alike[c-1]; m.cuts[c] {
			m.alike[c] = byte(c)
		}
	}
	m.forget()
	return m
}

func (m *Matcher) forget() {
	m.moves, m.states = append(m.moves[:0], make([]row, 256)...), append(m.states[:0], never)
	m.rows, m.masks, m.derived = map[term]row{never: blocked}, map[term][]uint64{}, map[step]term{}
}

// Accepts reports whether the answer is valid as it is.
func (m *Matcher) Accepts() bool { return m.accepts(m.state) }

// Done reports whether it is valid and cannot go on.
func (m *Matcher) Done() bool { return m.state == done }

// Add takes the next token.
func (m *Matcher) Add(token int) error { return m.AddText(m.vocabulary.tokens[token]) }

// AddText takes more of the answer. It is an error if no valid answer has it.
func (m *Matcher) AddText(text []byte) error {
	return m.following(func() {
		for _, c := range text {
			m.state = m.derive(m.state, m.alike[c])
		}
		if m.state == never {
			refuse("the answer has left it at %.40q", text)
		}
	})
}

func (m *Matcher) following(f func()) error {
	if m.work = 0; len(m.nodes) > maxTerms {
		m.work = maxWork
	}
	if err := try(f); err != nil {
		return fmt.Errorf("the schema: %w", err)
	}
	return nil
}

// Mask sets to minus infinity the logit of every token that cannot come next. The tokens in ends can once the answer is valid.
func (m *Matcher) Mask(logits []float32, ends []int) error {
	mask := m.masks[m.state]
	if mask == nil {
		if len(m.states) > maxStates || len(m.masks) > maxMasks || len(m.derived) > maxDerived {
			m.forget()
		}
		if err := m.following(func() { mask = m.allowed() }); err != nil {
			return err
		}
		m.masks[m.state] = mask
	}
	if m.Accepts() {
		mask = slices.Clone(mask)
		for _, token := range ends {
			mask[token/64] |= 1 << (token % 64)
		}
	} else if !slices.ContainsFunc(mask, func(word uint64) bool { return word != 0 }) {
		return errors.New("the schema: the model's vocabulary has no token that can come next")
	}
	forbidden := float32(math.Inf(-1))
	for i, word := range mask {
		part := logits[64*i : min(64*i+64, len(logits))]
		for rest := ^word; rest != 0 && bits.TrailingZeros64(rest) < len(part); rest &= rest - 1 {
			part[bits.TrailingZeros64(rest)] = forbidden
		}
	}
	return nil
}

// allowed walks the trie, and leaves out everything below a byte that is blocked.
func (m *Matcher) allowed() []uint64 {
	v := m.vocabulary
	mask, path := make([]uint64, (len(v.tokens)+63)/64), make([]row, v.longest+1)
	path[0] = m.rowOf(m.state)
	for i := 0; i < len(v.trie) && path[0] != blocked; {
		b := &v.trie[i]
		from := path[b.depth]
		to := m.moves[from+row(b.label)]
		if to == 0 {
			to = m.rowOf(m.derive(m.states[from/256], m.alike[b.label]))
			m.moves[from+row(b.label)] = to
		}
		if to == blocked {
			i = int(b.skip)
			continue
		}
		if b.token >= 0 {
			mask[b.token/64] |= 1 << (b.token % 64)
		}
		path[b.depth+1] = to
		i++
	}
	return mask
}

func (m *Matcher) rowOf(x term) row {
	r, ok := m.rows[x]
	if !ok {
		r = row(len(m.moves))
		m.moves, m.states, m.rows[x] = append(m.moves, make([]row, 256)...), append(m.states, x), r
	}
	return r
}
