package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
)

// checkColumn compares reading in blocks with reading the whole file.
func checkColumn(t *testing.T, text string) (rows int) {
	t.Helper()
	text, err := textfile.Read(strings.NewReader(text), 1<<24)
	if err != nil {
		return 0
	}
	options := Options{CSV: true, Names: []string{"text"}}
	var got, want []Cell
	var failure error
	for cell, err := range Column(textfile.Lines(strings.NewReader(text)), options, false) {
		got, failure = append(got, cell), err
	}
	whole, err := Parse(text, options)
	if err == nil {
		var column int
		column, err = whole.textColumn(false)
		for row := 0; row < len(whole.lines) && err == nil; row++ {
			want = append(want, Cell{whole.cell(row, column), whole.lines[row]})
		}
	}
	if (err == nil) != (failure == nil) || err == nil && !slices.Equal(got, want) {
		t.Errorf("%.80q: got %d cells and %v, want %d and %v", text, len(got), failure, len(want), err)
	}
	return len(want)
}

func TestColumnInBlocksEqualsTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	rows := []string{"1,a\n", ",\n", "\n", "2,\"b\n\nc\"\n", "3, 5\" nail,\n", "4,\"" + strings.Repeat("long\n", 20) + "\"\n"}
	for range 8 {
		var text strings.Builder
		for range 2000 {
			text.WriteString(rows[random.IntN(len(rows))])
		}
		if checkColumn(t, "Title\nid,Text\n"+text.String()) == 0 {
			t.Error("the table was refused")
		}
	}
	for before := blockLines - 4; before < blockLines+2; before++ {
		many := strings.Repeat("1,a\n", before)
		checkColumn(t, "text\n"+strings.Repeat("a\n", before)+"\nb\nc\n")
		checkColumn(t, "id,text\n"+many+",\n,\n,\n,\n")
		checkColumn(t, "id,text\n"+many+"1,\"open\n"+many)
		checkColumn(t, "id,text\n"+many+"1,\""+strings.Repeat("x\n", 3*blockLines)+"\"\n2,b\n")
		checkColumn(t, fmt.Sprintf("id,text\n%s%d,Total\n", many, before))
	}
}

func FuzzColumn(f *testing.F) {
	f.Add(",id\n", "1,\"a\nb\"\n", ",\n")
	f.Fuzz(func(t *testing.T, start, row, end string) {
		checkColumn(t, "text"+start+strings.Repeat(row[:min(len(row), 40)], blockLines)+end)
	})
}
