package table

import (
	"errors"
	"fmt"
	"iter"
	"strings"
)

// blockLines is how many lines Column parses at a time.
const blockLines = 1024

// Cell is the text of a cell, and the line on which its row starts.
type Cell struct {
	Text string
	Line int
}

// Column yields a column of text as [Parse] would read it, but holds only a block of the
// lines at a time. It is the column of options.Names[0] or, if anyName is set and none has
// that name, the only one. An error is the last thing yielded.
func Column(lines iter.Seq2[string, error], options Options, anyName bool) iter.Seq2[Cell, error] {
	return func(yield func(Cell, error) bool) {
		r := columnReader{table: Table{Options: options}, anyName: anyName}
		if err := r.read(lines, func(c Cell) bool { return yield(c, nil) }); err != nil {
			yield(Cell{}, err)
		}
	}
}

type columnReader struct {
	// table has the header, and no rows. block has the lines that are not yet parsed.
	table            Table
	block            layout
	anyName, started bool
}

func (r *columnReader) read(lines iter.Seq2[string, error], yield func(Cell) bool) error {
	enough := blockLines
	for line, err := range lines {
		if err != nil {
			return err
		}
		r.block.lines = append(r.block.lines, line+"\n")
		if len(r.block.lines) < enough {
			continue
		}
		if more, err := r.parse(false, yield); !more {
			return err
		}
		enough = max(blockLines, 2*len(r.block.lines)) // so that one long cell takes linear time
	}
	_, err := r.parse(true, yield)
	return err
}

// parse yields the block's rows. Until the file ends, it keeps back the last whole row and
// what follows, since the lines to come decide whether that is whole, or is rows at all.
func (r *columnReader) parse(atEnd bool, yield func(Cell) bool) (more bool, err error) {
	if !r.started {
		if err := r.findHeader(); err != nil {
			return false, err
		}
	}
	t, l := r.table, r.block.withRows()
	if !atEnd {
		end := len(l.lines)
		for record := range l.records() {
			end = record.line - 1 - l.skipped
		}
		l.lines = l.lines[:end]
		l = l.withRows()
	}
	switch err := t.readRows(l); {
	case err != nil:
		return false, err
	case len(t.lines) == 0 && atEnd:
		return false, errNoData
	case len(t.lines) == 0:
		return true, nil
	}
	column, err := t.textColumn(r.anyName)
	if err == nil && atEnd {
		err = t.refuseTotals()
	}
	if err != nil {
		return false, err
	}
	rows := t.lines
	if !atEnd {
		rows = rows[:len(rows)-1]
		r.table.sums = t.sumRows(len(rows))
		parsed := t.lines[len(rows)] - 1
		r.block.lines, r.block.first, r.block.skipped = r.block.lines[parsed-l.skipped:], 0, parsed
	}
	for row, line := range rows {
		if !yield(Cell{t.cell(row, column), line}) {
			return false, nil
		}
	}
	return true, nil
}

func (r *columnReader) findHeader() error {
	r.started = true
	switch t := &r.table; {
	case len(r.block.lines) == 0:
		return errors.New("the file has no rows")
	case t.Header != Absent && t.findNames(&r.block):
		return nil
	case t.Header == Detect:
		return fmt.Errorf("expected a header that names a column %q, got %.60q: pick a column with --columns, or give --header no", t.Names[0], strings.TrimSpace(r.block.lines[0]))
	case t.Header == Absent && t.TSV:
		r.block.separator = '\t'
		return nil
	default:
		return t.findFirstRow(&r.block)
	}
}

func (t *Table) textColumn(anyName bool) (int, error) {
	names := t.Names[:1]
	if anyName && !t.Has(names[0]) {
		names = nil
	}
	columns, err := t.choose(names)
	if err != nil {
		return 0, err
	}
	if len(columns) != 1 {
		return 0, fmt.Errorf("line %d: expected one column, got %d: name them in a header, and pick one with --columns", t.lines[0], len(columns))
	}
	return columns[0], nil
}
