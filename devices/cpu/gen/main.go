// Gen writes the assembly of the simd package, and the tables that name it.
package main

import (
	"errors"
	"flag"
	"log"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

// isa is an instruction set.
type isa struct {
	name string
	// lanes is the elements in a vector, and panel the vectors across a tile.
	lanes, panel, registers int
}

var (
	avx512 = isa{"AVX512", 16, 4, 32}
	avx2   = isa{"AVX2", 8, 2, 16}
)

// Each target becomes a file of routines, and a function that puts them in a tier. One whose
// name is not its instruction set's has only the routines that an extension, or a family of cores, improves.
var targets = []struct {
	name string
	isa
	write func(*generator)
}{
	{"AVX512", avx512, (*generator).base},
	{"AVX512VNNI", avx512, func(g *generator) {
		g.integers("integer", "Integers", vnni)
		g.coded(vnni, codedShapes{1: {1, 3}, 2: {1, 2, 3, 4, 6}, 4: {1, 2}})
	}},
	{"AVX512Zen", avx512, func(g *generator) {
		g.fetchesToL1 = true
		g.tiles()
		g.sparseTiles()
	}},
	{"AVX2", avx2, func(g *generator) {
		g.base()
		g.integers("integer", "Integers", widened)
		g.integers("smallInteger", "SmallIntegers", paired)
		g.coded(paired, codedShapes{1: {1, 2, 3, 4}, 4: {1}})
	}},
	{"AVXVNNI", avx2, func(g *generator) {
		g.integers("integer", "Integers", vnni)
		g.coded(vnni, codedShapes{1: {1, 2, 4, 6}, 4: {1}})
	}},
}

func main() {
	dir := flag.String("dir", "", "the folder of the simd package")
	flag.Parse()
	operands, err := loadOperands(filepath.Join(*dir, "operands.go"))
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range targets {
		g := &generator{Context: build.NewContext(), isa: t.isa, operands: operands, table: table{target: t.name}}
		t.write(g)
		if err := g.save(*dir); err != nil {
			log.Fatalf("%s: %v", t.name, err)
		}
	}
	for name, write := range map[string]func(*neon){"NEON": (*neon).base, "NEONDot": (*neon).dotProducts} {
		n := &neon{operands: operands, table: table{target: name}}
		write(n)
		if err := n.save(*dir); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

// base writes the routines that every instruction set of amd64 has.
func (g *generator) base() {
	g.describe(g.isa)
	g.tiles()
	g.broadTiles()
	g.halfTiles()
	g.pageTiles()
	g.sparseTiles()
	g.listSteps()
	g.abreast().functions(g.unary, g.binary)
	g.folds()
	g.fetch()
	g.windows()
	g.strips()
	g.winograd()
	g.transpose()
	g.mapRows("copyRows", "copyRows", func(x rank) rank { return x })
	g.blocks()
	g.conversions()
	g.spin()
	g.routine("pause", "", "Pause", g.PAUSE)
}

// upperRegister matches the registers that only AVX-512 has.
var upperRegister = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func (g *generator) save(dir string) error {
	g.defineConstants()

	file, err := g.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	for _, function := range file.Functions() {
		function.Nodes = slices.DeleteFunc(function.Nodes, isSelfMove)
	}
	assembly, err := printer.NewGoAsm(config).Print(file)
	if err != nil {
		return err
	}
	if g.isa == avx2 {
		if upperRegister.Match(assembly) {
			return errors.New("a routine needs more than 16 vector registers")
		}
		assembly = encodeVNNI(assembly)
	}
	return g.writeFiles(dir, "amd64", assembly)
}

// isSelfMove finds a clone that was given the register of its original.
func isSelfMove(node ir.Node) bool {
	i, ok := node.(*ir.Instruction)
	return ok && i.Opcode == "VMOVAPS" && len(i.Operands) == 2 && i.Operands[0].Asm() == i.Operands[1].Asm()
}
