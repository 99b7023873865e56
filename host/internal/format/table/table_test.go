package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestWrittenStringsReadBackByName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", " ", ",", ";", "\t", "\n", `"`, "#", "1", "NA"}
	for range 300 {
		rows, separator := 1+random.IntN(4), ",;\t"[random.IntN(3)]
		cells := make([]string, 2*rows)
		for i := range cells {
			for range random.IntN(4) {
				cells[i] += pieces[random.IntN(len(pieces))]
			}
		}
		written, _ := tensor.From(cells, rows, 2)
		var file strings.Builder
		fmt.Fprintf(&file, "left%cright\n", separator)
		if err := (&Writer{Separator: separator}).Write(&file, written); err != nil {
			t.Fatal(err)
		}
		names := []string{"left", "right"}
		table, err := Parse(file.String(), Options{CSV: true, Names: names})
		if err != nil {
			t.Fatalf("%q: %v", &file, err)
		}
		read, err := table.Tensor(literal.Port{DType: tensor.String}, names)
		if err != nil {
			t.Fatalf("%q: %v", &file, err)
		}
		if got, _ := tensor.Read[string](read); !slices.Equal(got, cells) {
			t.Errorf("%q: got %q, want %q", &file, got, cells)
		}
	}
}

func FuzzParse(f *testing.F) {
	for i, text := range []string{"Title\n,a,b\n0,1.5,\n", "0;1\n\"1,5\";2\n;\n", "# a b\n1 200\n", "a\n\"x\ny\"\n\n"} {
		f.Add(text, i%2 == 0, uint8(i), "a")
	}
	f.Fuzz(func(t *testing.T, text string, isCSV bool, header uint8, name string) {
		text = strings.ReplaceAll(text, "\r", "") + "\n"
		table, err := Parse(text, Options{CSV: isCSV, Header: Header(header % 3), Names: strings.Fields(name)})
		if err != nil {
			return
		}
		if got, err := table.Tensor(literal.Port{DType: tensor.Float32, Shape: []int{-1, -1}}, nil); err == nil {
			if got.Shape()[0] != len(table.lines) || len(table.lines) > strings.Count(text, "\n") {
				t.Errorf("got %v of the lines %v", got, table.lines)
			}
			got.Release()
		}
	})
}
