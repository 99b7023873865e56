package main

import (
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// loadOperands reads the types and constants that Go and the assembly share.
func loadOperands(path string) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: importer.Default()}
	return config.Check("simd", files, []*ast.File{file}, nil)
}

// shared returns the value of one of the simd package's constants.
func (g *generator) shared(name string) float64 {
	value, _ := constant.Float64Val(g.operands.Scope().Lookup(name).(*types.Const).Val())
	return value
}

// record gives the place of a struct's field, such as "C.Row".
type record func(path string) operand.Mem

// record loads a parameter that points to a struct of the named type.
func (g *generator) record(parameter, typeName string) record {
	return g.recordAt(g.Load(g.Param(parameter), g.GP64()), typeName)
}

var sizes = types.SizesFor("gc", "amd64")

func (g *generator) sizeOf(typeName string) int {
	return int(sizes.Sizeof(g.operands.Scope().Lookup(typeName).Type()))
}

func (g *generator) recordAt(base reg.Register, typeName string) record {
	return func(path string) operand.Mem {
		place, kind := operand.Mem{Base: base}, g.operands.Scope().Lookup(typeName).Type()
		for name := range strings.SplitSeq(path, ".") {
			field, index, _ := types.LookupFieldOrMethod(kind, false, g.operands, name)
			var fields []*types.Var
			for f := range kind.Underlying().(*types.Struct).Fields() {
				fields = append(fields, f)
			}
			place, kind = place.Offset(int(sizes.Offsetsof(fields)[index[0]])), field.Type()
		}
		return place
	}
}

// parameter gives the place of a parameter, or of a field of one.
func (g *generator) parameter(path string) operand.Mem {
	name, field, nested := strings.Cut(path, ".")
	component := g.Param(name)
	if nested {
		component = component.Field(field)
	}
	resolved, err := component.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// word copies 64 bits into a new register.
func (g *generator) word(from operand.Op) reg.GPVirtual {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

// local copies 64 bits onto the stack, for a value that need not take a register.
func (g *generator) local(from operand.Op) operand.Mem {
	place := g.AllocLocal(8)
	g.MOVQ(g.word(from), place)
	return place
}

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

func indexed(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: 1}
}

func imm(n int) operand.Op { return operand.I32(n) }
