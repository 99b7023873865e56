// Docgen writes docs/operators.md from the operator table.
package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"log"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/tenon-runtime/tenon/host/internal/compile/operators"
)

//go:generate go run .

const target = "../../../../../docs/operators.md"

//go:embed operators.md.tmpl
var source string

type domain struct {
	Name string
	// Opset is the newest known, or 0 if the domain has no versions.
	Opset int
	// Operators has the attributes of each.
	Operators map[string][]string
}

func main() {
	page, err := render()
	if err == nil {
		err = os.WriteFile(target, page, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func render() ([]byte, error) {
	domains := map[string]domain{}
	for qualified, op := range operators.Builtin {
		prefix, name, found := strings.Cut(qualified, "::")
		if !found {
			prefix, name = "", qualified
		}
		if _, ok := domains[prefix]; !ok {
			opset, _ := operators.Builtin.NewestOpset(prefix)
			domains[prefix] = domain{cmp.Or(prefix, "ai.onnx"), opset, map[string][]string{}}
		}
		domains[prefix].Operators[name] = slices.Compact(slices.Sorted(slices.Values(op.Attributes)))
	}
	var page bytes.Buffer
	err := template.Must(template.New("page").Parse(source)).Execute(&page, domains)
	return page.Bytes(), err
}
