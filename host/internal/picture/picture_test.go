package picture

import (
	"bytes"
	"crypto/sha256"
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
		p, err := decode(r.File)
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

func TestErrorsSayWhatIsWrong(t *testing.T) {
	jpeg := recordings(t)[0].File
	frame := bytes.Index(jpeg, []byte{0xFF, baselineFrame})
	changed := func(at int, to ...byte) string {
		return string(slices.Replace(slices.Clone(jpeg), frame+at, frame+at+len(to), to...))
	}
	for _, c := range []struct {
		file, want  string
		unsupported bool
	}{
		{"GIF89a", "is not a JPEG", false},
		{"\xFF\x4F\xFF\x51", "JPEG 2000", true},
		{changed(1, 0xC9), "arithmetic", true},
		{changed(4, 12), "12 bits", true},
		{changed(5, 0xFF, 0xFF, 0xFF, 0xFF), "65535 by 65535 has more than", false},
		{changed(5, 0x10, 0, 0x10, 0), "ends early", false},
		{changed(11, 0), "frame header is malformed", false},
		{changed(12, 3), "not defined", false},
		{"\xFF\xD8\xFF\xD9", "no data", false},
		{"P6 99999 99999 255\n", "has more than", false},
		{"P5 2 2 255\nabc", "ends early", false},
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
		if p, err := decode(data); err == nil && len(p.RGB) != 3*p.Width*p.Height {
			t.Errorf("got %d bytes for %d by %d", len(p.RGB), p.Width, p.Height)
		}
	})
}
