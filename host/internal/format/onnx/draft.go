package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// DraftOpset is the version of the operators in a Draft. Programs depend on it.
const DraftOpset = 27

// Draft is a model that is being built in Go. The public graph.Graph is this type by
// another name, which lets the host reach these methods and keeps them from users.
type Draft struct {
	mu    sync.Mutex
	graph Graph
	names int
	err   error
}

// Edit changes the graph. It is given a source of unused names, and may fail, in
// which case the first error is kept for [Draft.File].
func (d *Draft) Edit(edit func(g *Graph, newName func() string) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := edit(&d.graph, func() string {
		d.names++
		return fmt.Sprintf("#%d", d.names)
	})
	d.err = cmp.Or(d.err, err)
}

// File returns the model as it is now.
func (d *Draft) File() (*File, error) {
	if d == nil {
		return nil, errors.New("the graph is nil")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil && len(d.graph.Outputs) == 0 {
		return nil, errors.New("the graph has no output")
	}
	g := d.graph
	g.Nodes = slices.Clone(g.Nodes)
	m := &Model{Graph: &g, Opsets: map[string]int{"": DraftOpset, "ai.onnx.ml": 5}}
	if err := cmp.Or(d.err, m.order()); err != nil {
		return nil, err
	}
	return &File{Model: m}, nil
}
