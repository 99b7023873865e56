package picture

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// recorded is a line of testdata/pictures.jsonl, which testdata/pictures.py writes.
type recorded struct {
	Name, Sum     string
	Width, Height int
	File          []byte
}

func recordings(t testing.TB) (all []recorded) {
	lines, err := os.ReadFile("testdata/pictures.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(lines) {
		var r recorded
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

func decode(data []byte) (*Picture, error) { return Decode(data, func() {}) }

func TestPixelsAreThoseOfPillow(t *testing.T) {
	for _, r := range recordings(t) {
		p, err := Read(r.File)
		if err != nil {
			t.Errorf("%s: %v", r.Name, err)
		} else if p.Width != r.Width || p.Height != r.Height || fmt.Sprintf("%x", sha256.Sum256(p.RGB)) != r.Sum {
			t.Errorf("%s: got other pixels, %d by %d", r.Name, p.Width, p.Height)
		}
	}
}

func TestACutJPEGIsAnError(t *testing.T) {
	for _, r := range recordings(t) {
		for size := 0; strings.Contains(r.Name, "JPEG") && size < len(r.File); size++ {
			if _, err := decode(r.File[:size]); err == nil {
				t.Fatalf("%s: its first %d bytes were decoded", r.Name, size)
			}
		}
	}
}

// tiffOf returns the header of a TIFF file of one pixel, with more tags and their values.
func tiffOf(pairs ...uint16) string {
	const widthTag, heightTag = 256, 257
	pairs = append([]uint16{widthTag, 1, heightTag, 1}, pairs...)
	words := []uint16{0, 8, uint16(len(pairs) / 2)}
	for pair := range slices.Chunk(pairs, 2) {
		words = append(words, pair[0], 3, 0, 1, pair[1], 0)
	}
	file := []byte("MM\x00*")
	for _, word := range words {
		file = binary.BigEndian.AppendUint16(file, word)
	}
	return string(file)
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	jpeg := recordings(t)[0].File
	frame := bytes.Index(jpeg, []byte{0xFF, baselineFrame})
	changed := func(at int, to ...byte) string {
		return string(slices.Replace(slices.Clone(jpeg), frame+at, frame+at+len(to), to...))
	}
	scan := jpeg[bytes.Index(jpeg, []byte{0xFF, startOfScan}) : len(jpeg)-2]
	for _, c := range []struct {
		file, want  string
		unsupported bool
	}{
		{"GIF89a", "is not a JPEG", false},
		{"\xFF\x4F\xFF\x51", "JPEG 2000", true},
		{changed(1, 0xC9), "arithmetic", true},
		{changed(4, 12), "12 bits", true},
		{changed(5, 0xFF, 0xFF, 0xFF, 0xFF), "65535 by 65535 has more than", false},
		{changed(5, 0x10, 0, 0x10, 0), "truncated", false},
		{changed(11, 0), "frame header is malformed", false},
		{changed(12, 3), "not defined", false},
		{"\xFF\xD8\xFF\xD9", "no data", false},
		{string(jpeg[:len(jpeg)-2]) + strings.Repeat(string(scan), maxScans) + "\xFF\xD9", "more than 100 scans", false},
		{"RIFF\x16\x00\x00\x00WEBPVP8X\x0A\x00\x00\x00\x02" + strings.Repeat("\x00", 9), "animation", true},
		{tiffOf(photometricTag, 5), "color model", true},
		{tiffOf(fillOrderTag, 2), "bits reversed", true},
		{tiffOf(samplesTag, 3, planarTag, 2), "a plane for each channel", true},
		{tiffOf()[:20], "EOF", false},
		{"P2 1 1 255 0000000000256", "above its greatest value", false},
		{"P2 1 10000000000 255 1", "too large", false},
		{"P5 1 1 255xy", "expected a space", false},
		{"P6 99999 99999 255\n", "has more than", false},
		{"P5 2 2 255\nabc", "truncated", false},
		{"P2 1 1 0 0", "greatest value is 0", false},
		{"P2 1 1 9 10", "above its greatest value", false},
		{"P3 1 1 9 1 x 3", "expected a number", false},
	} {
		_, err := decode([]byte(c.file))
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, errors.ErrUnsupported) != c.unsupported {
			t.Errorf("got the error %v, want one with %q", err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, r := range recordings(f) {
		f.Add(r.File)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := ReadOnWhite(data); err == nil && len(p.RGB) != 3*p.Width*p.Height {
			t.Errorf("got %d bytes for %d by %d", len(p.RGB), p.Width, p.Height)
		}
	})
}
