package wire

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

const npyMagic = "\x93NUMPY"

func rawNPY(version byte, header, data string) string {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return npyMagic + string([]byte{version, 0}) + string(length) + header + data
}

func npyFile(descr, order, shape, data string) string {
	return rawNPY(1, fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, order, shape), data)
}

func readNPY(file string) (*tensor.Tensor, error) {
	return ReadNPY(strings.NewReader(file), int64(len(file)))
}

// show writes a tensor's dtype, shape and elements.
func show(t *testing.T, v tensor.Value) string {
	t.Helper()
	if texts, err := tensor.Read[string](v); err == nil {
		return fmt.Sprintf("%v %q", v, texts)
	}
	wide, err := v.(*tensor.Tensor).Convert(tensor.Float64)
	if err != nil {
		t.Fatal(err)
	}
	numbers, _ := tensor.Read[float64](wide)
	return fmt.Sprint(v, numbers)
}

var validFiles = map[string]string{
	"float32[2] [1 -2]":                      npyFile("<f4", "False", "(2,)", "\x00\x00\x80\x3f\x00\x00\x00\xc0"),
	"float16[] [1.5]":                        npyFile(">f2", "False", "()", "\x3e\x00"),
	"bool[3] [0 1 1]":                        npyFile("|b1", "False", "(3,)", "\x00\x01\xff"),
	"int64[0, 7] []":                         npyFile("<i8", "True", "(0, 7)", ""),
	"int16[2, 3] [1 2 3 4 5 -1]":             npyFile(">i2", "True", "(2, 3)", "\x00\x01\x00\x04\x00\x02\x00\x05\x00\x03\xff\xff"),
	"uint8[2, 1, 2, 2] [0 1 2 3 4 5 6 7]":    npyFile("|u1", "True", "(2, 1, 2, 2)", "\x00\x04\x02\x06\x01\x05\x03\x07"),
	`string[2] ["é😀" ""]`:                    npyFile("<U2", "False", "(2,)", "\xe9\x00\x00\x00\x00\xf6\x01\x00"+strings.Repeat("\x00", 8)),
	`string[] ["a"]`:                         npyFile(">U1", "False", "()", "\x00\x00\x00a"),
	`string[2, 2] ["a" "\x00c" "bb" "\xff"]`: npyFile("|S2", "True", "(2, 2)", "a\x00bb\x00c\xff\x00"),
	"int8[1, 1] [2]":                         rawNPY(2, `{"shape":(1L,1L),"fortran_order":False,"descr":"i1"}`, "\x02"),
	"uint8[1] [3]":                           rawNPY(3, "{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}"+strings.Repeat(" ", 1<<16), "\x03"),
}

func TestReadAndWriteNPY(t *testing.T) {
	for want, file := range validFiles {
		read, err := readNPY(file)
		if err != nil || show(t, read) != want {
			t.Errorf("reading %s: got %v, %v", want, read, err)
			continue
		}
		var written bytes.Buffer
		if err := WriteNPY(&written, read); err != nil {
			t.Fatal(err)
		}
		if end := bytes.IndexByte(written.Bytes()[10:], '\n') + 11; end%64 != 0 {
			t.Errorf("%s: the data starts at %d", want, end)
		}
		if again, err := readNPY(written.String()); err != nil || show(t, again) != want {
			t.Errorf("writing %s: got %v, %v", want, again, err)
		}
	}
}

func TestTruncatedNPY(t *testing.T) {
	file := validFiles["int16[2, 3] [1 2 3 4 5 -1]"]
	for end := 1; end < len(file); end++ {
		// The second size is that of a file which shrinks as it is read.
		for _, size := range []int{end, len(file)} {
			if _, err := ReadNPY(strings.NewReader(file[:end]), int64(size)); err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Errorf("%d bytes of %d: got %v", end, size, err)
			}
		}
	}
}

func TestRefusedNPY(t *testing.T) {
	for want, file := range map[string]string{
		"empty":              "",
		"Python pickle":      "\x80\x04\x95",
		"npz":                "PK\x03\x04",
		"not an npy":         "1,2,3\n",
		"version 4.0":        rawNPY(4, "{}", ""),
		"limit is 1 MiB":     npyMagic + "\x02\x00\xff\xff\xff\xff",
		"damaged":            npyFile("<f4", "False", "(2 3)", ""),
		"object arrays":      npyFile("|O", "False", "(1,)", "\x80"),
		"complex":            npyFile("<c8", "False", "()", "12345678"),
		"datetime64":         npyFile("<M8[ns]", "False", "()", "12345678"),
		"structured":         rawNPY(1, "{'descr': [('a', '<i4')], 'fortran_order': False, 'shape': (), }", "1234"),
		"negative":           npyFile("<f4", "False", "(-1,)", ""),
		"too large":          npyFile("<f4", "False", "(4294967296, 4294967296)", ""),
		"too few for":        npyFile("<f8", "False", "(1000000000,)", "1234"),
		"bytes follow":       npyFile("|u1", "False", "(1,)", "12"),
		"not a Unicode char": npyFile("<U1", "False", "()", "\x00\xd8\x00\x00"),
	} {
		if _, err := readNPY(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	header := npyFile("|u1", "False", fmt.Sprintf("(%d,)", int64(MaxBytes+1)), "")
	if _, err := ReadNPY(strings.NewReader(header), int64(len(header))+MaxBytes+1); err == nil || !strings.Contains(err.Error(), "limit of 16 GiB") {
		t.Errorf("past the limit: got %v", err)
	}
}

func TestUnwritableNPY(t *testing.T) {
	brain, _ := tensor.Zeros(tensor.BFloat16, 2)
	text, _ := tensor.From([]string{"a\x00"})
	released, _ := tensor.Zeros(tensor.Float32)
	released.Release()
	for want, v := range map[string]*tensor.Tensor{"no dtype for bfloat16": brain, "zero byte": text, "released": released} {
		if err := WriteNPY(io.Discard, v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range validFiles {
		if len(file) < 1<<10 {
			f.Add(file)
			f.Add(npz(f, zip.Deflate, "a.npy", file))
		}
	}
	f.Fuzz(func(t *testing.T, file string) {
		if arrays, err := readNPZ(file); err == nil {
			arrays.Release()
		}
		read, err := readNPY(file)
		if err != nil {
			return
		}
		defer read.Release()
		var written bytes.Buffer
		if err := WriteNPY(&written, read); err != nil {
			t.Fatal(err)
		}
		if again, err := readNPY(written.String()); err != nil || show(t, again) != show(t, read) {
			t.Errorf("%s came back as %v, %v", show(t, read), again, err)
		}
	})
}
