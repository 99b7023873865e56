package tokenizer_test

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/host/tokenizer"
)

func Example() {
	t, err := tokenizer.Load(os.DirFS("testdata/tiny-bert"))
	if err != nil {
		log.Fatal(err)
	}
	ids := t.Encode("A tenon fits a mortise.")
	fmt.Println(ids)
	fmt.Println(t.Decode(slices.DeleteFunc(ids, t.IsSpecial)))
	// Output:
	// [2 5 6 7 5 8 9 11 3]
	// a tenon fits a mortise.
}

// Offsets cut a text into chunks that fit a model's limit, without changing a byte of it.
func ExampleTokenizer_Tokenize() {
	t, err := tokenizer.Load(os.DirFS("testdata/tiny-bert"))
	if err != nil {
		log.Fatal(err)
	}
	const text, limit = "A tenon fits a café.", 5
	for chunk := range slices.Chunk(t.Tokenize(text), limit-len(t.Wrap(nil))) {
		fmt.Println(text[chunk[0].Start:chunk[len(chunk)-1].End])
	}
	// Output:
	// A tenon fits
	// a café.
}

func ExampleTokenizer_WrapPair() {
	t, err := tokenizer.Load(os.DirFS("testdata/tiny-bert"))
	if err != nil {
		log.Fatal(err)
	}
	for _, token := range t.WrapPair(t.Tokenize("tenon"), t.Tokenize("mortise")) {
		fmt.Printf("%s/%d ", t.Piece(token.ID), token.Type)
	}
	// Output: [CLS]/0 tenon/0 [SEP]/0 mort/1 ##ise/1 [SEP]/1
}

func ExampleDecoder() {
	t, err := tokenizer.Load(os.DirFS("testdata/tiny-bert"))
	if err != nil {
		log.Fatal(err)
	}
	d := t.NewDecoder(5, 6) // after "a tenon"
	for _, id := range []int{7, 5, 8, 9} {
		fmt.Printf("%q ", d.Add(id))
	}
	fmt.Printf("%q", d.Flush())
	// Output: " fits" " a" " mort" "ise" ""
}
