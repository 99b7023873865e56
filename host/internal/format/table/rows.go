package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// record is the cells of one row.
type record struct {
	cells []string
	line  int
	err   error
}

// records yields a record for each line that is not blank, or for several where quotes hold a
// line break. Spaces around a cell count only inside quotes.
func (l layout) records() iter.Seq[record] {
	if l.separator == ' ' {
		return l.spacedRecords
	}
	return l.separatedRecords
}

func (l layout) spacedRecords(yield func(record) bool) {
	for i, line := range l.lines[l.first:] {
		// A no-break space is no separator: it parts thousands.
		cells := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
		for j, cell := range cells {
			cells[j] = strings.Trim(cell, `"`)
		}
		if len(cells) > 0 && !yield(record{cells: cells, line: l.skipped + l.first + i + 1}) {
			return
		}
	}
}

func (l layout) separatedRecords(yield func(record) bool) {
	reader := l.reader(l.rows)
	reader.LazyQuotes = true // as in 5" nail
	for {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		r, quoted := record{cells: cells, err: err}, 0
		for i := len(cells) - 1; i >= 0; i-- {
			line, column := reader.FieldPos(i)
			r.line = l.skipped + l.first + line
			if !strings.HasPrefix(l.line(r.line)[column-1:], `"`) {
				cells[i] = strings.TrimSpace(cells[i])
			} else {
				quoted++
			}
		}
		// A lazy quote that is never closed would swallow the rows below it.
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			text := l.rows[start:reader.InputOffset()]
			if _, err := l.reader(text).Read(); err != nil {
				r.err = fmt.Errorf("line %d: a quote is not closed at the end of its cell: put the cell in quotes, and double those inside it", r.line)
			} else if l.separator == '\t' && quoted == 1 && isTabbedRows(text, len(cells)) {
				r.err = fmt.Errorf("line %d: a quote is not closed on its line, and would join the rows below it into one cell: "+
					"put the cell in quotes, and double those inside it", r.line)
			}
		}
		blank := len(cells) == 1 && strings.TrimSpace(l.line(r.line)) == ""
		if !blank && !yield(r) {
			return
		}
	}
}

// isTabbedRows reports whether text is several lines that are each a whole row. Many programs
// write TSV with no quoting, so a stray quote may pair with one in a later row.
func isTabbedRows(text string, width int) bool {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return width > 1 && len(lines) > 1 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, "\t") != width-1 })
}

func (l layout) reader(text string) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.TrimLeadingSpace, reader.FieldsPerRecord = rune(l.separator), l.separator != '\t', -1
	return reader
}

// split returns the cells of one line, of which there is at least one.
func split(line string, separator byte) []string {
	for r := range (layout{lines: []string{line}, rows: line, separator: separator}).records() {
		return r.cells
	}
	return []string{""}
}

// readRows keeps a row whose cells are all empty, so that the answers below it do not shift.
// Only bare separators at the end or at the right are dropped, as spreadsheets leave them.
func (t *Table) readRows(l layout) error {
	var rows []record
	for r := range l.records() {
		if r.err != nil {
			return r.err
		}
		if !l.numeric || !isComment(l.line(r.line)) {
			rows = append(rows, r)
		}
	}
	for len(rows) > 0 && strings.Trim(l.line(rows[len(rows)-1].line), ",; \t\n") == "" {
		rows = rows[:len(rows)-1]
	}
	if len(rows) == 0 {
		return nil
	}
	most := len(t.header)
	if t.header == nil {
		most = len(rows[0].cells)
	}
	t.width = max(filled(t.header), 1)
	for _, r := range rows {
		t.width = max(t.width, min(filled(r.cells), most))
	}
	t.cells = make([]string, 0, len(rows)*t.width)
	for _, r := range rows {
		if len(r.cells) < t.width || filled(r.cells) > t.width {
			advice := ""
			if t.width == 1 && l.separator == ',' && !l.numeric {
				advice = "; put a text that has a comma in double quotes, or save one text a line, with no header, as .txt"
			}
			return fmt.Errorf("line %d: expected %d values, got %d: %.60q%s", r.line, t.width, filled(r.cells), strings.TrimSpace(l.line(r.line)), advice)
		}
		if above := r.line - 1; t.CSV && t.width == 1 && above > l.skipped+l.first && strings.TrimSpace(l.line(above)) == "" {
			return fmt.Errorf(`line %d is blank, which in a table of one column may be a missing value: remove it, or write ""`, above)
		}
		t.cells, t.lines = append(t.cells, r.cells[:t.width]...), append(t.lines, r.line)
	}
	if t.header != nil {
		t.header = t.header[:t.width]
	}
	t.indexed = t.hasRowLabels()
	return t.refuseSplitNumbers(l)
}

// filled counts the cells up to the last that is not empty.
func filled(cells []string) int {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

var (
	spacedNumber = regexp.MustCompile(`^[\s"]*[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?[\s"]*$`)
	commaNumber  = regexp.MustCompile(`^\s*[+-]?(\d+,\d+|[1-9]\d{0,2}(,\d{3})+(\.\d+)?)\s*$`)
)

// refuseSplitNumbers refuses a table in which each row could be one number, such as 1 200.
func (t *Table) refuseSplitNumbers(l layout) error {
	whole := spacedNumber
	switch {
	case t.width > 1 && l.separator == ',' && l.above == 1 && t.header == nil:
		whole = commaNumber
	case t.width == 1, l.separator != ' ', !t.CSV && (t.header != nil || t.Spaced && l.above != 1):
		return nil
	}
	if slices.ContainsFunc(t.lines, func(line int) bool { return !whole.MatchString(l.line(line)) }) {
		return nil
	}
	return fmt.Errorf("line %d: %.40q may be one number or %d: remove the thousands separator and use a decimal point, or part the values with tabs",
		t.lines[0], strings.TrimSpace(l.line(t.lines[0])), t.width)
}

var totalLabel = regexp.MustCompile(`(?i)^(grand )?(totals?|sum):?$`)

// refuseTotals refuses a last row that is labelled as a total and holds a column's sum.
func (t *Table) refuseTotals() error {
	last := len(t.lines) - 1
	if last < 2 && t.sums == nil || !slices.ContainsFunc(t.cells[last*t.width:], totalLabel.MatchString) {
		return nil
	}
	for column, sum := range t.sumRows(last)[:t.width] {
		if math.Abs(t.value(last, column)-sum) < 1e-3*math.Abs(sum) {
			return fmt.Errorf("line %d holds the totals of the rows above it: remove it", t.lines[last])
		}
	}
	return nil
}

// sumRows adds the first rows to the sums of earlier blocks.
func (t *Table) sumRows(rows int) []float64 {
	sums := make([]float64, max(t.width, len(t.sums)))
	copy(sums, t.sums)
	for i := range rows * t.width {
		sums[i%t.width] += t.value(i/t.width, i%t.width)
	}
	return sums
}

// value is 0 for text.
func (t *Table) value(row, column int) float64 {
	x, _ := strconv.ParseFloat(withPoint(t.cell(row, column)), 64)
	return x
}
