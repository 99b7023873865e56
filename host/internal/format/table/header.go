package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNoRows is the error of a file in which neither a name nor a number shows where the rows start.
var ErrNoRows = errors.New("the file has no rows of numbers")

// maxTitles is how many lines may stand above a header that is looked for by name.
const maxTitles = 20

// layout says where a table's rows start, and what parts their cells.
type layout struct {
	// lines are the file's, each with its line end, but for as many as skipped at its start.
	// rows is the text of lines[first:].
	lines          []string
	rows           string
	first, skipped int
	// separator is a space for any run of spaces.
	separator byte
	// numeric is set if the rows were found by their numbers, so that # starts a comment.
	numeric bool
	// above is how many cells the last title or header has, or 0 if there is none.
	above int
}

// line returns the file's line of a number, which counts from 1.
func (l layout) line(number int) string { return l.lines[number-1-l.skipped] }

func (l layout) withRows() layout {
	l.rows = strings.Join(l.lines[l.first:], "")
	return l
}

// findLayout also sets the header, unless that is made of numbers and was not asked for.
func (t *Table) findLayout(text string) (l layout, err error) {
	l.lines = slices.Collect(strings.Lines(text))
	if t.Header == Absent || !t.findNames(&l) {
		err = t.findFirstRow(&l)
	}
	l.rows = text
	for _, line := range l.lines[:l.first] {
		l.rows = l.rows[len(line):]
	}
	return l, err
}

// findNames takes for the header the first line that has most of the names.
func (t *Table) findNames(l *layout) bool {
	most := 0
	for i, line := range l.lines[:min(len(l.lines), maxTitles+1)] {
		separator := separatorOf(line, t.CSV)
		cells := split(line, separator)
		if t.TSV && len(cells) == 1 {
			separator = '\t'
		}
		if len(cells) > 1 && len(cells[0]) > 1 {
			cells[0] = strings.TrimPrefix(cells[0], "# ") // as numpy.savetxt writes a header
		}
		found := 0
		for _, name := range t.Names {
			found += min(len(t.match(cells, name)), 1)
		}
		if found > most {
			most, t.header, l.first, l.separator = found, cells, i+1, separator
		}
		if isData := slices.ContainsFunc(cells, isNumber) && (most > 0 || !slices.ContainsFunc(cells, isWord)); isData || most == len(t.Names) {
			break
		}
	}
	return most > 0
}

// RefuseHeader is for the first of some lines that are each to be a text. It returns an error if
// that is a header with a column of a name. The name alone counts only if lone is set.
func RefuseHeader(line, name string, lone bool) error {
	const longest = 64 << 10
	if len(line) > longest {
		return nil
	}
	separator := separatorOf(line, true)
	cells := split(line, separator)
	// As in "Text, images and sound".
	isProse := separator != '\t' && strings.Contains(line, string(separator)+" ") && strings.Contains(strings.Join(cells, ""), " ")
	if isProse || len(cells) == 1 && !lone || (&Table{}).match(cells, name) == nil {
		return nil
	}
	return fmt.Errorf("line 1, %.60q, looks like a table's header: give --columns %s to read that column, or --header no to take each line as a text", line, name)
}

// findFirstRow skips comments, titles and the header.
func (t *Table) findFirstRow(l *layout) error {
	l.numeric = t.Header == Detect
	var headings []int
	for i, line := range l.lines {
		separator := separatorOf(line, t.CSV && !l.numeric) // numpy.savetxt uses spaces, also in a .csv
		cells := split(line, separator)
		switch {
		case strings.TrimSpace(line) == "" || l.numeric && isComment(line) || strings.HasPrefix(line, "sep="):
			continue
		case t.Header == Absent:
		case t.Header == Present:
			t.header, l.first, l.separator = cells, i+1, separator
			return nil
		case !isRow(cells, separator == ' ' && t.CSV):
			headings = append(headings, i)
			continue
		}
		l.first, l.separator = i, separator
		t.chooseHeader(l, headings, len(cells))
		return nil
	}
	if t.Names != nil && len(l.lines) > 0 {
		return fmt.Errorf("%w, and no header that names a column %q: it starts %.60q", ErrNoRows, t.Names[0], strings.TrimSpace(l.lines[0]))
	}
	return ErrNoRows
}

// chooseHeader picks among the lines above the first number. The first that names every
// column wins, so that a title above it or units below it do not. Rows of empty cells
// straight below it are rows of the table.
func (t *Table) chooseHeader(l *layout, headings []int, width int) {
	var last []string
	for _, i := range slices.Backward(headings) {
		cells := split(l.lines[i], l.separator)
		if last == nil && strings.Join(cells, "") == "" {
			l.first = i
			continue
		}
		if last == nil {
			last = cells
		}
		if len(cells) == width && !slices.Contains(cells[1:], "") {
			t.header = cells
		}
	}
	l.above = len(last)
	if t.header == nil && len(last) > 1 && l.separator != ' ' {
		t.header = last
	}
}

// isRow tells the first row from a heading. One number is enough, so that a row with a bad
// value is an error and is not skipped. A title, such as "Sales 2024", must start with a word.
func isRow(cells []string, maybeTitle bool) bool {
	if maybeTitle {
		cells = cells[:1]
	}
	return slices.ContainsFunc(cells, func(cell string) bool { return isNumber(cell) || missing[cell] || failedFormula.MatchString(cell) }) ||
		!slices.ContainsFunc(cells, isWord) && strings.ContainsAny(strings.Join(cells, ""), "0123456789?∞")
}

var startsWithLetter = regexp.MustCompile(`^[^\pL\d]*\pL`)

func isWord(cell string) bool { return startsWithLetter.MatchString(cell) && !isNumber(cell) }

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") && !failedFormula.MatchString(line)
}

var quotedCell = regexp.MustCompile(`"[^"]*"`)

// separatorOf prefers the separators that are less likely to be part of a cell. A line
// with none of them is split at spaces, unless it is to stay whole.
func separatorOf(line string, whole bool) byte {
	bare := quotedCell.ReplaceAllString(line, `""`)
	for _, separator := range []byte(";\t,") {
		if strings.IndexByte(bare, separator) >= 0 {
			return separator
		}
	}
	if whole {
		return ','
	}
	return ' '
}

// takeNumberedHeader deals with the header 0,1,2 that pandas gives to columns with no names.
// It is no row if an empty cell stands above the row labels, or if it alone lacks decimal
// points, which pandas writes in every float.
func (t *Table) takeNumberedHeader(l layout) error {
	if !l.numeric || l.above > 0 || len(t.lines) < 2 || l.separator == ' ' && (t.width > 1 || !t.CSV) {
		return nil
	}
	first, below := t.cells[:t.width], t.cells[t.width:]
	labelled := t.width > 1 && first[0] == "" && below[0] != ""
	numbers := first
	if labelled {
		numbers = first[1:]
	}
	inOrder := true
	seen := make([]bool, len(numbers))
	for i, cell := range numbers {
		n, err := strconv.Atoi(cell)
		if err != nil || n < 0 || n >= len(seen) || seen[n] {
			return nil
		}
		seen[n], inOrder = true, inOrder && n == i
	}
	switch floats := !slices.ContainsFunc(below, func(cell string) bool { return cell != "" && !strings.ContainsAny(cell, ".,eEnN") }); {
	case labelled, floats && t.width > 1:
		t.header, t.cells, t.lines = first, below, t.lines[1:]
		t.indexed = t.hasRowLabels()
	case inOrder:
		return fmt.Errorf("line %d, %.40q, may be a row or the header that pandas writes: say which with --header yes or --header no",
			t.lines[0], strings.TrimSpace(l.line(t.lines[0])))
	}
	return nil
}
