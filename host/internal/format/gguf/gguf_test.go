package gguf

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/format/gguf/gguftest"
)

func read(file []byte) (*Header, error) { return ReadHeader(bytes.NewReader(file), int64(len(file))) }

func randomFile(seed uint64) gguftest.File {
	random := rand.New(rand.NewPCG(seed, 0))
	f := gguftest.File{Metadata: map[string]any{"general.alignment": uint32(1) << random.IntN(8)}, Tensors: map[string]gguftest.Tensor{}}
	for i := range random.IntN(12) {
		n := random.Uint64()
		values := []any{
			uint8(n), int8(n), uint16(n), int16(n), uint32(n), int32(n), n, int64(n), float32(n), float64(n), n%2 == 0, fmt.Sprint("é\x00", n),
			[]string{"", fmt.Sprint(n)}, []int32{int32(n), -1}, []bool{true, false}, []float32{},
		}
		f.Metadata[fmt.Sprint("key.", i)] = values[random.IntN(len(values))]
	}
	for i := range 1 + random.IntN(4) {
		kind := [][2]int{{gguftest.F32, 128}, {gguftest.F16, 64}, {gguftest.Q8, 34}}[random.IntN(3)] // and the bytes of 32 elements
		rows, blocks := 1+random.IntN(3), 1+random.IntN(2)
		data := make([]byte, rows*blocks*kind[1])
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		f.Tensors[fmt.Sprint("tensor.", i)] = gguftest.Tensor{Type: uint32(kind[0]), Shape: []int{rows, 32 * blocks}, Data: data}
	}
	return f
}

func TestReadsWhatWasWritten(t *testing.T) {
	for seed := range uint64(200) {
		want := randomFile(seed)
		file := want.Bytes()
		got, err := read(file)
		if err != nil || !reflect.DeepEqual(got.Metadata, want.Metadata) || len(got.Tensors) != len(want.Tensors) {
			t.Fatalf("seed %d: got %v and %v, want %v", seed, got, err, want.Metadata)
		}
		for _, tensor := range got.Tensors {
			if w := want.Tensors[tensor.Name]; !slices.Equal(tensor.Shape, w.Shape) || !bytes.Equal(file[tensor.Offset:][:tensor.Size], w.Data) {
				t.Fatalf("seed %d: got %+v, want %v", seed, tensor, w)
			}
		}
	}
}

func TestEveryCutIsTruncated(t *testing.T) {
	file := randomFile(1).Bytes()
	for size := len(magic); size < len(file); size++ {
		if _, err := read(file[:size]); !errors.Is(err, errTruncated) {
			t.Fatalf("%d of %d bytes: got %v", size, len(file), err)
		}
	}
}

func TestRefusals(t *testing.T) {
	tensor := func(kind uint32, shape ...int) string {
		return string(gguftest.File{Tensors: map[string]gguftest.Tensor{"w": {Type: kind, Shape: shape, Data: make([]byte, 256)}}}.Bytes())
	}
	keys := func(metadata map[string]any) string { return string(gguftest.File{Metadata: metadata}.Bytes()) }
	two := string(gguftest.File{Tensors: map[string]gguftest.Tensor{"one": {Shape: []int{8}}, "two": {Shape: []int{8}, Data: make([]byte, 32)}}}.Bytes())
	for file, want := range map[string]string{
		"\x89HDF\r\n":                               "expected a GGUF file, got an HDF5 file",
		"GGUF\x01\x00\x00\x00":                      "version 1",
		"GGUF\x00\x00\x00\x03":                      "big-endian",
		tensor(gguftest.IQ2, 256):                   `"w": unsupported operation: the type IQ2_XXS`,
		tensor(99, 1):                               "the type 99",
		tensor(gguftest.Q8, 32, 2):                  "rows of whole blocks of 32",
		tensor(gguftest.F32, 1<<32, 1<<32):          "no tensor has the sizes",
		tensor(gguftest.F32, 1, 1, 1, 1, 1):         "1 to 4 axes",
		two:                                         "overlap",
		strings.Replace(two, "two", "one", 1):       `"one" is there twice`,
		keys(map[string]any{"k": [][]bool{{true}}}): "an array of arrays",
		keys(map[string]any{"general.alignment": uint32(3)}):                         "a power of 2",
		strings.Replace(keys(map[string]any{"one": "", "two": ""}), "two", "one", 1): `"one": it is there twice`,
	} {
		if _, err := read([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFalseCountInALargeFileTakesNoMemory(t *testing.T) {
	file := bytes.Replace(gguftest.File{Metadata: map[string]any{"k": []string{"abc"}}}.Bytes(), []byte("\x03\x00\x00\x00\x00\x00\x00\x00abc"), []byte("\x00\x00\x00\x00\x08\x00\x00\x00"), 1)
	if _, err := ReadHeader(bytes.NewReader(file), 1<<40); err == nil || !strings.Contains(err.Error(), "over the limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzReadHeader(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(randomFile(seed).Bytes())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := read(file)
		if err != nil {
			return
		}
		for _, tensor := range h.Tensors {
			if tensor.Offset < 0 || tensor.Size <= 0 || tensor.Offset+tensor.Size > int64(len(file)) {
				t.Errorf("%+v lies outside %d bytes", tensor, len(file))
			}
		}
	})
}
