package wire

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// npz archives pairs of a name and a content.
func npz(t testing.TB, method uint16, members ...string) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for member := range slices.Chunk(members, 2) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: member[0], Method: method})
		if err == nil {
			_, err = io.WriteString(w, member[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func readNPZ(file string) (tensor.Map, error) {
	return ReadNPZ(strings.NewReader(file), int64(len(file)))
}

func TestReadNPZ(t *testing.T) {
	members := []string{"folder/", "", "__MACOSX/._a.npy", "resource fork"}
	for name, file := range validFiles {
		members = append(members, "/"+name+".npy", file)
	}
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		arrays, err := readNPZ(npz(t, method, members...))
		if err != nil || len(arrays) != len(validFiles) {
			t.Fatalf("got %v, %v", arrays, err)
		}
		for name, array := range arrays {
			if got := "/" + show(t, array); got != name {
				t.Errorf("got %s, want %s", got, name)
			}
		}
	}
}

func TestRefusedNPZ(t *testing.T) {
	array := npyFile("|u1", "False", "(4,)", "WXYZ")
	whole := npz(t, zip.Store, "a.npy", array)

	var boastful bytes.Buffer
	archive := zip.NewWriter(&boastful)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "a.npy", Method: zip.Deflate, CompressedSize64: 10, UncompressedSize64: 8 << 30})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	for want, file := range map[string]string{
		"truncated or damaged":            whole[:len(whole)-30],
		"is an npy":                       array,
		`"a": zip: checksum`:              strings.Replace(whole, "WXYZ", "wXYZ", 1),
		`"a": the archive holds it twice`: npz(t, zip.Store, "a.npy", array, "a", array),
		`"b": dtype "|O": object`:         npz(t, zip.Deflate, "a.npy", array, "b.npy", npyFile("|O", "False", "()", "\x80")),
		"PyTorch":                         npz(t, zip.Store, "archive/data.pkl", "\x80\x02"),
		"claims more bytes":               boastful.String(),
	} {
		if _, err := readNPZ(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWriteNPZ(t *testing.T) {
	keys, _ := tensor.From([]string{"k"}, 1)
	values, _ := tensor.From([]float32{0.5}, 1)
	outputs := tensor.Map{"é/x": values, "none": nil, "s": tensor.Sequence{keys, tensor.Dict{Keys: keys, Values: values}}}
	var file bytes.Buffer
	if err := WriteNPZ(&file, outputs); err != nil {
		t.Fatal(err)
	}
	arrays, err := readNPZ(file.String())
	if err != nil {
		t.Fatal(err)
	}
	want := tensor.Map{"é/x": values, "s.0": keys, "s.1.keys": keys, "s.1.values": values}
	if !maps.EqualFunc(arrays, want, func(a, b tensor.Value) bool { return show(t, a) == show(t, b) }) {
		t.Errorf("got %v, want %v", arrays, want)
	}
	outputs["s.0"] = values
	if err := WriteNPZ(io.Discard, outputs); err == nil || !strings.Contains(err.Error(), `the key "s.0"`) {
		t.Errorf("clashing keys: got %v", err)
	}
}
