package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func safetensorsFile(index, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(index)))) + index + data
}

func oneTensor(dtype, shape, offsets string) string {
	return fmt.Sprintf(`{"a": {"dtype": %q, "shape": %s, "data_offsets": %s}}`, dtype, shape, offsets)
}

func readSafetensors(file string) (tensor.Map, error) {
	return ReadSafetensors(strings.NewReader(file), int64(len(file)))
}

var validSafetensors = safetensorsFile(`{"__metadata__": {"format": "pt"},
	"bool[3] [0 1 1]":     {"dtype": "BOOL", "shape": [3],    "data_offsets": [2, 5]},
	"int64[0, 2] []":      {"dtype": "I64",  "shape": [0, 2], "data_offsets": [2, 2]},
	"bfloat16[] [-2.5]":   {"dtype": "BF16", "shape": [],     "data_offsets": [0, 2]},
	"float32[1, 1] [1.5]": {"dtype": "F32",  "shape": [1, 1], "data_offsets": [5, 9]}}  `,
	"\x20\xc0"+"\x00\x01\xff"+"\x00\x00\xc0\x3f")

func TestReadSafetensors(t *testing.T) {
	tensors, err := readSafetensors(validSafetensors)
	if err != nil || len(tensors) != 4 {
		t.Fatalf("got %v, %v", tensors, err)
	}
	for want, read := range tensors {
		if got := show(t, read); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for end := 1; end < len(validSafetensors); end++ {
		// The second size is that of a file which shrinks as it is read.
		for _, size := range []int{end, len(validSafetensors)} {
			_, err := ReadSafetensors(strings.NewReader(validSafetensors[:end]), int64(size))
			if err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%d bytes of %d: got %v", end, size, err)
			}
		}
	}
}

func TestRefusedSafetensors(t *testing.T) {
	for want, file := range map[string]string{
		"empty":                  "",
		"Python pickle":          "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9",
		"not a safetensors file": "version https://git-lfs",
		"from 2 to 100 MB":       "\xff\xff\xff\xff\xff\xff\xff\xff{",
		"damaged":                safetensorsFile(`{"a"}`, ""),
		"expected a dtype":       safetensorsFile(`{"a": {}}`, ""),
		`"C64" is not supported`: safetensorsFile(oneTensor("C64", "[]", "[0, 8]"), "12345678"),
		"negative":               safetensorsFile(oneTensor("U8", "[-1]", "[1, 0]"), "1"),
		"takes 8 bytes":          safetensorsFile(oneTensor("F32", "[2]", "[0, 4]"), "1234"),
		"starts at byte 1":       safetensorsFile(oneTensor("U8", "[1]", "[1, 2]"), "12"),
		"1 bytes follow":         safetensorsFile(oneTensor("U8", "[1]", "[0, 1]"), "12"),
	} {
		if _, err := readSafetensors(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	const size = MaxBytes + 1
	index := safetensorsFile(oneTensor("U8", fmt.Sprintf("[%d]", size), fmt.Sprintf("[0, %d]", size)), "")
	if _, err := ReadSafetensors(strings.NewReader(index), int64(len(index))+size); err == nil || !strings.Contains(err.Error(), "limit of 16 GiB") {
		t.Errorf("past the limit: got %v", err)
	}
}

func TestWriteSafetensors(t *testing.T) {
	narrow, _ := tensor.From([]uint8{7}, 1)
	wide, _ := tensor.From([]int32{-2})
	var file strings.Builder
	err := WriteSafetensors(&file, tensor.Map{"a": narrow, "b": tensor.Sequence{wide}, "none": nil})
	want := safetensorsFile(`{"a":{"dtype":"U8","shape":[1],"data_offsets":[4,5]},"b.0":{"dtype":"I32","shape":[],"data_offsets":[0,4]}}     `,
		"\xfe\xff\xff\xff\x07")
	if err != nil || file.String() != want {
		t.Errorf("got %q, %v\nwant %q", file.String(), err, want)
	}
	text, _ := tensor.From([]string{"a"})
	for want, values := range map[string]tensor.Map{"no dtype for string": {"a": text}, "does not allow": {"__metadata__": wide}} {
		if err := WriteSafetensors(io.Discard, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzSafetensors(f *testing.F) {
	f.Add(validSafetensors)
	f.Add(safetensorsFile(oneTensor("U8", "[2]", "[0, 2]"), "12"))
	f.Fuzz(func(t *testing.T, file string) {
		read, err := readSafetensors(file)
		if err != nil {
			return
		}
		defer read.Release()
		var written bytes.Buffer
		if err := WriteSafetensors(&written, read); err != nil {
			t.Fatal(err)
		}
		again, err := readSafetensors(written.String())
		defer again.Release()
		if err != nil || !maps.EqualFunc(read, again, func(a, b tensor.Value) bool { return show(t, a) == show(t, b) }) {
			t.Errorf("%v came back as %v, %v", read, again, err)
		}
	})
}
