package main

import (
	"bytes"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmcloughlin/avo/printer"
)

var config = printer.Config{Name: "devices/cpu/gen", Pkg: "simd"}

// table is the Go file that declares a target's routines and puts them in a tier.
type table struct {
	target   string
	routines []routine
	// settings is Go that describes the routines to the tier.
	settings string
}

// routine is a function, and the place in a tier where it belongs.
type routine struct{ name, parameters, slot string }

// declare returns the function's full name.
func (t *table) declare(name, parameters, slot string) string {
	t.routines = append(t.routines, routine{name + t.target, parameters, slot})
	return name + t.target
}

func (t *table) describe(set isa) {
	t.settings += fmt.Sprintf("tier.Name, tier.Lanes, tier.Panel = %q, %d, %d\n", strings.ToLower(set.name), set.lanes, set.lanes*set.panel)
}

func (t *table) describeIntegers(slot string, set isa, group int) {
	t.settings += fmt.Sprintf("tier.%[1]s.Lanes, tier.%[1]s.Panel, tier.%[1]s.Group = %d, %d, %d\n", slot, set.lanes, set.lanes*set.panel, group)
}

// writeFiles writes the table and the assembly.
func (t *table) writeFiles(dir, arch string, assembly []byte) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "// %s\n\npackage simd\n\n", config.GeneratedWarning())
	assignments := t.settings
	for _, r := range t.routines {
		assignments += fmt.Sprintf("tier.%s = %s\n", r.slot, r.name)
	}
	if strings.Contains(assignments, "abi.") {
		b.WriteString("import \"github.com/tenon-runtime/tenon/abi\"\n\n")
	}
	fmt.Fprintf(&b, "func use%s(tier *Tier) {\n%s}\n", t.target, assignments)
	for _, r := range t.routines {
		fmt.Fprintf(&b, "\n//go:noescape\nfunc %s(%s)\n", r.name, r.parameters)
	}
	source, err := format.Source(b.Bytes())
	if err != nil {
		return err
	}
	base := filepath.Join(dir, strings.ToLower(t.target)+"_"+arch)
	if err := os.WriteFile(base+".s", assembly, 0o644); err != nil {
		return err
	}
	return os.WriteFile(base+".go", source, 0o644)
}
