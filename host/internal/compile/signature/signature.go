// Package signature parses the text in which a custom op declares its tensors and attributes.
// Package sandbox uses it to check each call and to size the outputs. docs/op-abi.md has the syntax.
package signature

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// Signature is an op's inputs, outputs and attributes. It is immutable.
type Signature struct {
	Inputs, Outputs []Port
	Attributes      []Attribute

	promises
	names []string
	// variables are the names that stand for a size or, if a capital letter, a dtype.
	variables []string
	// computesInputs is set if an input has a size such as 2*n.
	computesInputs bool
}

// Port is an input or an output.
type Port struct {
	Name     string
	Optional bool

	text     string    // the type, as it was declared
	dtype    abi.DType // 0 if it is a variable
	variable int
	shaped   bool
	dims     []size
	// ellipsis is the index in dims before which "..." stands, or -1.
	ellipsis int
}

var (
	portLine      = regexp.MustCompile(`^(optional\s+input|input|output)\s+(\S+)\s+((\w+)\s*(\[(.*)\])?)$`)
	attributeLine = regexp.MustCompile(`^attribute\s+(\S+)\s+(\w+)\s*(?:=\s*(.+))?$`)
	dtypeVariable = regexp.MustCompile(`^[A-Z]$`)
)

// Parse reads a signature.
func Parse(text string) (*Signature, error) {
	s := &Signature{}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := s.add(line); err != nil {
			return nil, fmt.Errorf("its signature has the line %q: %w", line, err)
		}
	}
	if len(s.Outputs) == 0 {
		return nil, errors.New("its signature has no output")
	}
	if err := s.checkPromises(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Signature) add(line string) error {
	if s.promises.add(line) {
		return nil
	}
	if m := attributeLine.FindStringSubmatch(line); m != nil {
		return errors.Join(s.claim(m[1]), s.addAttribute(m[1], m[2], m[3]))
	}
	m := portLine.FindStringSubmatch(line)
	if m == nil {
		return errors.New(`expected "[optional] input NAME TYPE", "output NAME TYPE", "attribute NAME KIND [= DEFAULT]", "independent SIZE" or one "padding SIZE MASK"`)
	}
	p := Port{Name: m[2], Optional: strings.HasPrefix(m[1], "optional"), text: m[3], shaped: m[5] != "", ellipsis: -1}
	err := errors.Join(s.claim(p.Name), s.parseDType(&p, m[4]), s.parseShape(&p, m[6]))
	if m[1] == "output" {
		s.Outputs = append(s.Outputs, p)
	} else {
		s.Inputs = append(s.Inputs, p)
		s.computesInputs = s.computesInputs || slices.ContainsFunc(p.dims, func(d size) bool { return len(d.terms) > 1 })
	}
	return err
}

func (s *Signature) claim(name string) error {
	if slices.Contains(s.names, name) {
		return fmt.Errorf("the name %q is taken", name)
	}
	s.names = append(s.names, name)
	return nil
}

func (s *Signature) addAttribute(name, kind, fallback string) (err error) {
	a := Attribute{Name: name, kind: kind, fallbackText: fallback}
	if _, known := kinds[kind]; !known && !a.IsTensor() {
		return fmt.Errorf("expected the kind int, float, bool, string, ints, floats, strings or tensor, got %q", kind)
	}
	if fallback != "" {
		decoder := json.NewDecoder(strings.NewReader(fallback))
		decoder.UseNumber()
		if err = decoder.Decode(&a.fallback); err == nil {
			_, err = a.encode(a.fallback)
		}
		if err == nil && int(decoder.InputOffset()) < len(fallback) {
			err = errors.New("more text follows the default")
		}
	}
	s.Attributes = append(s.Attributes, a)
	return err
}

func (s *Signature) parseDType(p *Port, name string) error {
	if dtypeVariable.MatchString(name) {
		p.variable = s.variable("dtype " + name)
		return nil
	}
	for dtype := abi.DType(1); dtype != 0; dtype++ {
		if dtype.String() == name {
			p.dtype = dtype
			return nil
		}
	}
	return fmt.Errorf("expected a dtype such as float32, or a capital letter for any, got %q", name)
}

func (s *Signature) parseShape(p *Port, list string) error {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "..." && p.ellipsis < 0 {
			p.ellipsis = len(p.dims)
			continue
		}
		d, err := s.parseSize(text)
		if err != nil {
			return err
		}
		p.dims = append(p.dims, d)
	}
	return nil
}

func (s *Signature) variable(name string) int {
	if !slices.Contains(s.variables, name) {
		s.variables = append(s.variables, name)
	}
	return slices.Index(s.variables, name)
}

// Type is the port as a model would declare it.
func (p *Port) Type() *onnx.Type {
	t := &onnx.Type{DType: p.dtype, Ranked: p.shaped && p.ellipsis < 0}
	if t.Ranked {
		for _, d := range p.dims {
			t.Shape = append(t.Shape, onnx.Dim{Size: d.evaluate(nil), Name: d.text})
		}
	}
	if p.Optional {
		return &onnx.Type{Kind: onnx.OptionalKind, Elem: t}
	}
	return t
}

// Output returns the index of the named output, or -1.
func (s *Signature) Output(name string) int {
	for i := range s.Outputs {
		if s.Outputs[i].Name == name {
			return i
		}
	}
	return -1
}
