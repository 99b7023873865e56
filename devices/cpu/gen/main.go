// Gen writes the assembly of the simd package, and the tables that name it.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

// isa is an instruction set.
type isa struct {
	name string
	// lanes is the elements in a vector, and panel the vectors across a tile.
	lanes, panel int
}

var (
	avx512 = isa{"AVX512", 16, 4}
	avx2   = isa{"AVX2", 8, 2}
)

func main() {
	dir := flag.String("dir", "", "the folder of the simd package")
	flag.Parse()
	for _, set := range []isa{avx512, avx2} {
		if err := generate(*dir, set); err != nil {
			log.Fatalf("%s: %v", set.name, err)
		}
	}
	if err := generateNEON(*dir); err != nil {
		log.Fatalf("NEON: %v", err)
	}
}

// upperRegister matches the registers that only AVX-512 has.
var upperRegister = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func generate(dir string, set isa) error {
	operands, err := loadOperands(filepath.Join(dir, "operands.go"))
	if err != nil {
		return err
	}
	g := &generator{Context: build.NewContext(), isa: set, operands: operands}
	g.tiles()
	if set == avx2 {
		g.broadTiles()
		g.coded()
		g.pageTiles()
	}
	g.abreast().functions(g.unary, g.binary)
	g.folds()
	g.fetch()
	g.windows()
	g.strips()
	g.winograd()
	g.transpose()
	g.integers()
	g.blocks()
	g.conversions()
	g.spin()
	g.routine("pause", "", "Pause", g.PAUSE)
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
	config := printer.Config{Name: "devices/cpu/gen", Pkg: "simd"}
	assembly, err := printer.NewGoAsm(config).Print(file)
	if err != nil {
		return err
	}
	if set == avx2 && upperRegister.Match(assembly) {
		return fmt.Errorf("a routine needs more than 16 vector registers")
	}
	table, err := g.table(config)
	if err != nil {
		return err
	}
	base := filepath.Join(dir, strings.ToLower(set.name)+"_amd64")
	if err := os.WriteFile(base+".s", assembly, 0o644); err != nil {
		return err
	}
	return os.WriteFile(base+".go", table, 0o644)
}

// isSelfMove finds a clone that was given the register of its original.
func isSelfMove(node ir.Node) bool {
	i, ok := node.(*ir.Instruction)
	return ok && i.Opcode == "VMOVAPS" && len(i.Operands) == 2 && i.Operands[0].Asm() == i.Operands[1].Asm()
}

// table is the Go file that declares the routines and puts them in a tier.
func (g *generator) table(config printer.Config) ([]byte, error) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "// %s\n\npackage simd\n\nimport \"github.com/tenon-runtime/tenon/abi\"\n\n", config.GeneratedWarning())
	fmt.Fprintf(&b, "func use%s(tier *Tier) {\n", g.name)
	fmt.Fprintf(&b, "tier.Name, tier.Lanes, tier.Panel = %q, %d, %d\n", strings.ToLower(g.name), g.lanes, g.lanes*g.panel)
	b.WriteString(g.settings)
	for _, r := range g.routines {
		fmt.Fprintf(&b, "tier.%s = %s\n", r.slot, r.name)
	}
	b.WriteString("}\n")
	for _, r := range g.routines {
		fmt.Fprintf(&b, "\n//go:noescape\nfunc %s(%s)\n", r.name, r.parameters)
	}
	return format.Source(b.Bytes())
}
