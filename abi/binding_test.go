package abi

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
)

var (
	twoNodes = &Program{
		Buffers: []Buffer{{Space: Shared}, {Space: Arena}},
		Nodes: []Node{
			{Label: "first", Inputs: []Operand{{0, Int4, 2, nil}}, Outputs: []Operand{{1, Float32, 1, nil}}, Params: 2},
			{Label: "second", Outputs: []Operand{{1, Int64, 0, nil}}, Params: 1},
		},
	}
	twoNodesBound = []int64{
		128,      // 0: the arena
		7, 64, 4, // 1: buffer 0
		0, 64, 24, // 4: buffer 1
		2, 2, 3, 1, 2, // 7: the input of first
		0, 6, 1, // 12: its output
		-5, 9, // 15: its parameters
		2,  // 17: the output of second
		42, // 18: its parameter
	}
	segment = make([]byte, 128)
)

func inSegment(r Region) ([]byte, error) {
	if r.Segment != 7 {
		return nil, fmt.Errorf("no segment %d", r.Segment)
	}
	return segment[r.Offset:][:r.Size], nil
}

func TestDecodeAndResolve(t *testing.T) {
	b, arena := NewBinding(twoNodes), make([]byte, 128)
	segment[64], arena[64] = 1, 2 // so that equal bytes mean the right place
	allocations := testing.AllocsPerRun(3, func() {
		if err := b.Decode(twoNodesBound, inSegment); err != nil {
			t.Fatal(err)
		}
		b.Resolve(arena)
	})
	want := []Call{{
		Node:    &twoNodes.Nodes[0],
		Inputs:  []View{{Int4, segment[64:68], Layout{2, []int{2, 3}, []int{1, 2}}}},
		Outputs: []View{{Float32, arena[64:88], Layout{0, []int{6}, []int{1}}}},
		Params:  []int{-5, 9},
	}, {
		Node:    &twoNodes.Nodes[1],
		Inputs:  []View{},
		Outputs: []View{{Int64, arena[64:88], Layout{2, []int{}, []int{}}}},
		Params:  []int{42},
	}}
	if !reflect.DeepEqual(b.Calls, want) || b.ArenaSize != 128 {
		t.Errorf("got an arena of %d bytes and the calls\n%v, want\n%v", b.ArenaSize, b.Calls, want)
	}
	if allocations != 0 {
		t.Errorf("a run allocates %v times", allocations)
	}
}

func TestDecodeRefusesWhatIsOutOfBounds(t *testing.T) {
	b := NewBinding(twoNodes)
	wantError(t, b.Decode(twoNodesBound[1:], inSegment), "has 18 words and the program needs 19")
	for _, c := range []struct {
		word  int
		value int64
		want  string
	}{
		{0, 87, "buffer 1 lies outside the arena"},
		{0, math.MinInt64, "the arena has the size"},
		{1, 8, "buffer 0: no segment 8"},
		{5, -64, "buffer 1 lies outside the arena"},
		{5, math.MaxInt64, "buffer 1 lies outside the arena"},
		{6, -1, "buffer 1 lies outside the arena"},
		{7, 3, "first: an operand lies outside its buffer"},
		{13, 7, "first: an operand"},
		{13, -1, "first: an operand"},
		{14, -1, "first: an operand"},
		{17, 3, "second: an operand"},
	} {
		words := slices.Clone(twoNodesBound)
		words[c.word] = c.value
		wantError(t, b.Decode(words, inSegment), c.want)
	}
}

func TestDecodeMovesAnEmptyOperandIntoItsBuffer(t *testing.T) {
	b, words := NewBinding(twoNodes), slices.Clone(twoNodesBound)
	words[12], words[13] = 1000, 0
	if err := b.Decode(words, inSegment); err != nil || b.Calls[0].Outputs[0].Offset != 0 {
		t.Errorf("got %v, %v", b.Calls[0].Outputs[0].Layout, err)
	}
}
