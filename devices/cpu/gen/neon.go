package main

import (
	"bytes"
	"fmt"
	"go/constant"
	"go/types"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// A tile of 6 rows and 4 vectors, with a vector of each row of A and one of B, takes
// 31 of the 32 registers.
var neonISA = isa{"NEON", 4, 4, 32}

const neonBytes = 4 * float

// neon writes the routines for arm64, which avo does not know.
type neon struct {
	assembler
	table
	operands  *types.Package
	constants []uint32
	text      bytes.Buffer

	// These belong to the routine that is being written.
	signature *gotypes.Signature
	frame     int
	pool      *register
}

// base writes the routines that every arm64 CPU can run.
func (n *neon) base() {
	n.describe(neonISA)
	n.tiles()
	n.lowTiles()
	n.formulas().functions(n.unary, n.binary)
	n.folds()
	n.windows()
	n.winograd()
	n.transpose()
	n.blocks()
	n.conversions()
	n.spin()
	n.routine("pause", "", "Pause", func() { n.emit("ISB $15") }) // most cores ignore YIELD
}

// dotProducts writes those that need SDOT.
func (n *neon) dotProducts() {
	n.integers()
	n.coded()
}

func (n *neon) save(dir string) error {
	n.defineConstants()
	return n.writeFiles(dir, "arm64", fmt.Appendf(nil, "// %s\n\n#include \"go_asm.h\"\n#include \"textflag.h\"\n%s", config.GeneratedWarning(), &n.text))
}

func (n *neon) formulas() formulas[*register, *register] { return formulas[*register, *register]{n} }

func (n *neon) shared(name string) float64 {
	value, _ := constant.Float64Val(n.operands.Scope().Lookup(name).(*types.Const).Val())
	return value
}

func (n *neon) routine(name, parameters, slot string, body func()) {
	name = n.declare(name, parameters, slot)
	signature, err := gotypes.ParseSignatureInPackage(n.operands, "func("+parameters+")")
	if err != nil {
		panic(err)
	}
	n.assembler, n.signature, n.frame, n.pool = assembler{}, signature, 0, new(register)
	body()
	n.emit("RET")
	fmt.Fprintf(&n.text, "\n// func %s(%s)\nTEXT ·%[1]s(SB), $%[3]d-%[4]d\n", name, parameters, n.frame, signature.Bytes())
	n.print(&n.text)
}

// useConstants must come before a routine's first constant, and outside its branches.
func (n *neon) useConstants() { n.emit("MOVD $constants<>(SB), R%d", n.pool) }

// defineConstants writes each constant as a whole vector, to be loaded in one step.
func (n *neon) defineConstants() {
	n.text.WriteString("\n")
	for i, bits := range n.constants {
		for half := range 2 {
			fmt.Fprintf(&n.text, "DATA constants<>+%d(SB)/8, $0x%08x%08[2]x\n", i*neonBytes+half*8, bits)
		}
	}
	fmt.Fprintf(&n.text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", len(n.constants)*neonBytes)
}

// parameter loads a parameter, or a field of one, such as "x.Row".
func (n *neon) parameter(path string) *register { return n.word("MOVD %s, R%d", n.placeOf(path)) }

// spread loads a parameter of 32 bits into every lane.
func (n *neon) spread(path string) *register {
	return n.vector("VDUP R%d, V%d.S4", n.word("MOVWU %s, R%d", n.placeOf(path)))
}

func (n *neon) placeOf(path string) string {
	name, field, nested := strings.Cut(path, ".")
	component := n.signature.Params().Lookup(name)
	if nested {
		component = component.Field(field)
	}
	resolved, err := component.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr.Asm()
}

// structure is a parameter that points to a struct. Its fields go by their names in
// go_asm.h, such as "Tile_C+Grid_Row".
type structure struct {
	*neon
	base *register
}

func (n *neon) structure(parameter string) structure { return structure{n, n.parameter(parameter)} }

func (s structure) field(offset string) *register {
	return s.word("MOVD (%s)(R%d), R%d", offset, s.base)
}

// scalar loads a float32 field into every lane.
func (s structure) scalar(offset string) *register {
	return s.load(s.word("ADD $(%s), R%d, R%d", offset, s.base), single, nil)
}

// clamp bounds vectors in place by a field of type Clamp.
func (s structure) clamp(offset string, vectors []*register) {
	low, high := s.scalar(offset+"+Clamp_Low"), s.scalar(offset+"+Clamp_High")
	for _, v := range vectors {
		s.encode(fmax, v, v, low)
		s.encode(fmin, v, v, high)
	}
}
