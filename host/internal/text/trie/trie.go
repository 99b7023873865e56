// Package trie maps strings to ids, and finds those that a text starts with. The subword
// models keep their vocabularies in it, and package segment its added tokens.
package trie

import "fmt"

// Trie is a hash table of edges. A node is the slot of the edge that leads to it, so a step
// reads one cache line, and nothing is sorted or moved while the trie is built.
type Trie struct{ slots []slot }

type slot struct {
	edge uint32 // the parent and the byte, or 0 in a free slot
	id   int32  // one more than the id of the key that ends here, or 0
}

// Node is the place in a Trie that some bytes lead to.
type Node uint32

const (
	// None is where bytes lead that start no key. Every step from it leads to None.
	None Node = 0
	// Root is where no bytes lead.
	Root Node = 1
)

// maxBytes keeps a node within the 24 bits that an edge has for it.
const maxBytes = 12 << 20

// New returns a trie with room for keys of so many bytes in all.
func New(bytes int) (*Trie, error) {
	if bytes > maxBytes {
		return nil, fmt.Errorf("the tokens take %d bytes, and the limit is %d", bytes, maxBytes)
	}
	return &Trie{make([]slot, bytes+bytes/4+16)}, nil
}

// find returns the slot that has an edge, or the free slot where it would go.
func (t *Trie) find(edge uint32) Node {
	const reserved = 2 // None and Root
	i := reserved + int(uint64(edge*0x9E3779B1)*uint64(len(t.slots)-reserved)>>32)
	for t.slots[i].edge != edge && t.slots[i].edge != 0 {
		if i++; i == len(t.slots) {
			i = reserved
		}
	}
	return Node(i)
}

// Set gives a key an id that is not negative, and reports whether the key is new.
func (t *Trie) Set(key string, id int) bool {
	node := Root
	for i := range len(key) {
		edge := uint32(node)<<8 | uint32(key[i])
		node = t.find(edge)
		t.slots[node].edge = edge
	}
	isNew := t.slots[node].id == 0
	t.slots[node].id = int32(id) + 1
	return isNew
}

// Step follows one byte.
func (t *Trie) Step(from Node, b byte) Node {
	if node := t.find(uint32(from)<<8 | uint32(b)); t.slots[node].edge != 0 {
		return node
	}
	return None
}

// Walk follows all of text.
func Walk[Text string | []byte](t *Trie, node Node, text Text) Node {
	for i := 0; i < len(text) && node != None; i++ {
		node = t.Step(node, text[i])
	}
	return node
}

// ID returns the id of the key that ends at a node, or -1.
func (t *Trie) ID(node Node) int { return int(t.slots[node].id) - 1 }

// Longest returns the id and the length of the longest start of text that leads from a node to
// a key. The length is 0 if there is none.
func (t *Trie) Longest(node Node, text []byte) (id, length int) {
	for i := 0; i < len(text) && node != None; i++ {
		if node = t.Step(node, text[i]); t.ID(node) >= 0 {
			id, length = t.ID(node), i+1
		}
	}
	return id, length
}
