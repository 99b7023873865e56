package cli

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// maxPartBytes ends a part early where its rows are long.
const maxPartBytes = 64 << 20

// part is the rows of a checkpoint's inputs that one run takes.
type part struct {
	// inputs has count rows for each input, or one for all. The labels are whole.
	inputs map[string][]datafile.Row
	// first is the number of its first row among those of all parts.
	first, count int
	last         bool
}

// row returns an input's row for one of the part's.
func (p *part) row(input string, i int) datafile.Row {
	rows := p.inputs[input]
	if len(rows) == 0 {
		return datafile.Row{}
	}
	return rows[i%len(rows)]
}

// file returns the path of a row's picture or recording.
func (p *part) file(i int) string { return p.row(imageInput, i).File + p.row(audioInput, i).File }

func (p *part) texts(input string) []string {
	texts := make([]string, len(p.inputs[input]))
	for i, row := range p.inputs[input] {
		texts[i] = row.Text
	}
	return texts
}

// fill adds the part's rows to the inputs of a run.
func (p *part) fill(inputs tensor.Map) error {
	for name, rows := range p.inputs {
		t, err := tensor.From(p.texts(name), len(rows))
		if err != nil {
			return err
		}
		inputs[name] = t
	}
	return nil
}

// locate gives the error of a row the place of that row in the user's files.
func (p *part) locate(err error) error {
	failed, ok := errors.AsType[*host.RowError](err)
	if !ok || p == nil || failed.Row >= p.count {
		return err
	}
	var places []string
	for _, name := range slices.Sorted(maps.Keys(p.inputs)) {
		if place := p.row(name, failed.Row).Place(); place != "" && name != labelsInput {
			places = append(places, place)
		}
	}
	if err = failed.Err; places != nil {
		err = labelled(strings.Join(slices.Compact(places), ", with "), err)
	}
	if errors.Is(err, host.ErrTooLong) && strings.Contains(err.Error(), "truncate") {
		err = fmt.Errorf("%w (--set truncate=true)", err)
	}
	return err
}

// cursor reads a list one row ahead, so that it knows when the list ends.
type cursor struct {
	name  string
	pull  func() (datafile.Row, error, bool)
	ahead datafile.Row
	err   error
	more  bool
}

func (c *cursor) advance() { c.ahead, c.err, c.more = c.pull() }

func (c *cursor) take(into *part) error {
	if c.err != nil {
		return fmt.Errorf("input %q: %w", c.name, c.err)
	}
	into.inputs[c.name] = append(into.inputs[c.name], c.ahead)
	c.advance()
	return nil
}

// eachPart reads the lists side by side, and visits up to size rows at a time. A list of one
// row goes with every row of the others.
func (l lists) eachPart(size int, visit func(*part) error) error {
	p, shared := &part{inputs: map[string][]datafile.Row{}, count: 1}, map[string][]datafile.Row{}
	var long []*cursor
	for _, name := range slices.Sorted(maps.Keys(l)) {
		pull, stop := iter.Pull2(l[name].Rows)
		defer stop()
		c := &cursor{name: name, pull: pull}
		c.advance()
		for first := true; c.more && (first || name == labelsInput); first = false {
			if err := c.take(p); err != nil {
				return err
			}
		}
		if c.more {
			long = append(long, c)
		} else {
			shared[name] = p.inputs[name]
		}
	}
	for {
		if err := p.extend(long, size); err != nil {
			return err
		}
		if err := visit(p); err != nil || p.last {
			return err
		}
		p = &part{inputs: maps.Clone(shared), first: p.first + p.count}
	}
}

// extend adds rows until the part is full or the lists end.
func (p *part) extend(long []*cursor, size int) error {
	hasMore := func(c *cursor) bool { return c.more }
	for bytes := 0; p.count < size && bytes < maxPartBytes && slices.ContainsFunc(long, hasMore); p.count++ {
		for _, c := range long {
			if !c.more {
				return fmt.Errorf("input %q has %d rows, and another has more: expected as many, or one for all", c.name, p.first+p.count)
			}
			bytes += len(c.ahead.Text)
			if err := c.take(p); err != nil {
				return err
			}
		}
	}
	p.last = !slices.ContainsFunc(long, hasMore)
	return nil
}

// readWhole makes one run's inputs of all a checkpoint's rows.
func (t *target) readWhole() error {
	if t.lists == nil {
		return nil
	}
	t.whole = &part{inputs: map[string][]datafile.Row{}}
	for name, list := range t.lists {
		for row, err := range list.Rows {
			if err != nil {
				return fmt.Errorf("input %q: %w", name, err)
			}
			t.whole.inputs[name] = append(t.whole.inputs[name], row)
		}
		t.whole.count = max(t.whole.count, len(t.whole.inputs[name]))
	}
	return t.whole.fill(t.inputs)
}
