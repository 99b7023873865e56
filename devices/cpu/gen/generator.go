package main

import (
	"fmt"
	"go/types"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	float     = 4 // bytes
	pointer   = 8
	cacheLine = 64
)

// generator writes the routines of one instruction set.
type generator struct {
	*build.Context
	isa
	table
	operands  *types.Package
	constants []uint32
	labels    int
	// held has the factors that the routine at hand keeps in registers.
	held map[float64]vector
	// fetchesToL1 has tiles fetch the next weights into L1, and not only L2.
	fetchesToL1 bool
}

func (g *generator) routine(name, parameters, slot string, body func()) {
	signature, err := gotypes.ParseSignatureInPackage(g.operands, "func("+parameters+")")
	if err != nil {
		panic(err)
	}
	g.Function(g.declare(name, parameters, slot))
	g.Signature(signature)
	g.labels, g.held = 0, map[float64]vector{}
	body()
	g.VZEROUPPER()
	g.RET()
}

func (g *generator) label(name string) operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, g.labels))
}

func (g *generator) mark(label operand.LabelRef) { g.Label(string(label)) }

// repeat runs body as many times as counter says, which is at least once.
func (g *generator) repeat(counter operand.Op, body func()) {
	top := g.label("repeat")
	g.mark(top)
	body()
	g.DECQ(counter)
	g.JNZ(top)
}

// while runs body as long as a is less than b.
func (g *generator) while(a, b operand.Op, body func()) {
	top, end := g.label("while"), g.label("end")
	g.CMPQ(a, b)
	g.JGE(end)
	g.mark(top)
	body()
	g.CMPQ(a, b)
	g.JL(top)
	g.mark(end)
}

// unless runs body if a word is not the given value.
func (g *generator) unless(word operand.Op, value int, body func()) {
	skip := g.label("skip")
	g.CMPQ(word, imm(value))
	g.JE(skip)
	body()
	g.mark(skip)
}

// either chooses by whether a word is the given value.
func (g *generator) either(word operand.Op, value int, equal, different func()) {
	end := g.label("end")
	g.unless(word, value, func() {
		different()
		g.JMP(end)
	})
	equal()
	g.mark(end)
}

// span is a length in whole vectors and a tail.
type span struct {
	wholeBytes, rest operand.Op
	tail             mask
}

func (g *generator) span(elements operand.Op) span {
	whole, rest := g.word(elements), g.word(elements)
	g.ANDQ(imm(-g.lanes), whole)
	g.SHLQ(operand.U8(2), whole)
	g.ANDQ(imm(g.lanes-1), rest)
	return span{whole, rest, g.firstLanes(rest)}
}

// sweep runs body on each vector of a span, given its offset in bytes.
func (g *generator) sweep(s span, body func(offset reg.Register, m mask)) {
	g.sweepAbreast(s, 1, func(offset reg.Register, _ int, m mask) { body(offset, m) })
}

// The pool of constants starts with a vector of set lanes and one of clear lanes.
func (g *generator) pool() operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), 0)
}

func (g *generator) defineConstants() {
	g.StaticGlobal("constants")
	g.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, bits := range []uint64{1<<64 - 1, 0} {
		for range g.lanes / 2 {
			g.AppendDatum(operand.U64(bits))
		}
	}
	for _, bits := range g.constants {
		g.AppendDatum(operand.U32(bits))
	}
}
