package sound

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	flac "github.com/tphakala/go-flac/pcm"

	"github.com/tenon-runtime/tenon/abi"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// read returns a file's samples at a rate, or at its own for 0.
func read(file string, rate int) (samples []float32, _ error) {
	r, err := Open(context.Background(), file)
	if err != nil {
		return nil, err
	}
	if rate == 0 {
		rate = r.rate
	}
	if r.Length(rate) > 1<<20 {
		return nil, ErrTooLong
	}
	if err = r.Read(context.Background(), rate, func(block []float32) { samples = append(samples, block...) }); err == nil && len(samples) != r.Length(rate) {
		panic("the samples are not as many as Length says")
	}
	return samples, err
}

func tone(hertz float64, rate, length int) []int16 {
	samples := make([]int16, length)
	for i := range samples {
		samples[i] = int16(math.Round(32000 * math.Sin(2*math.Pi*hertz*float64(i)/float64(rate))))
	}
	return samples
}

func floats(samples []int16) (scaled []float32) {
	for _, x := range samples {
		scaled = append(scaled, float32(x)/(1<<15))
	}
	return scaled
}

func distance(a, b []float32) (largest float64) {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	for i := range a {
		largest = max(largest, math.Abs(float64(a[i]-b[i])))
	}
	return largest
}

// pipedFLAC returns a file whose header has no length.
func pipedFLAC(samples []int16) string {
	var file bytes.Buffer
	encoder := must(flac.NewEncoder(&file, flac.Config{SampleRate: 8000, BitDepth: 16, Channels: 1}))
	must(encoder.Write(abi.Bytes(samples)))
	must(0, encoder.Close())
	return file.String()
}

// silentMP3 returns frames of 1,152 samples at 32 kHz.
func silentMP3(frames int) string {
	return strings.Repeat("\xff\xfb\x18\xc0"+strings.Repeat("\x00", 140), frames)
}

const id3 = "ID3\x04\x00\x00\x00\x00\x00\x03abc\x00\x00"

func patched(file string, at int, text string) string { return file[:at] + text + file[at+len(text):] }

func TestFilesAsProgramsWriteThem(t *testing.T) {
	samples := tone(440, 8000, 9001)
	wav, tag := string(WAV(samples, 8000)), "TAG"+strings.Repeat("\xff", 125)
	for name, file := range map[string]string{
		"plain":            wav,
		"piped":            patched(patched(wav, 4, "\xff\xff\xff\xff"), 40, "\xff\xff\xff\xff"),
		"never closed":     patched(patched(wav, 4, "\x24\x00\x00\x00"), 40, "\x00\x00\x00\x00"),
		"an odd chunk":     wav[:12] + "JUNK\x03\x00\x00\x00abc\x00" + wav[12:],
		"tags at each end": id3 + wav + "LIST\x04\x00\x00\x00INFO",
		"piped FLAC":       id3 + pipedFLAC(samples),
	} {
		if got, err := read(file, 0); err != nil || !slices.Equal(got, floats(samples)) {
			t.Errorf("%s: got %d samples and %v", name, len(got), err)
		}
	}
	for name, file := range map[string]string{"tags": id3 + id3 + silentMP3(9) + tag, "half a frame": silentMP3(9)[:9*144-70]} {
		if got, err := read(file, 0); err != nil || len(got) != 9*1152 {
			t.Errorf("MP3 with %s: got %d samples and %v", name, len(got), err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	samples := tone(440, 8000, 9000)
	wav, piped := string(WAV(samples, 8000)), pipedFLAC(samples)
	for file, want := range map[string]string{
		"":                               "an empty file",
		"talk.wav":                       `text that starts "talk.wav"`,
		wav[:1000]:                       "cut short",
		wav[:30]:                         "cut short",
		piped[:len(piped)-9]:             "cut short",
		patched(piped, 900, "damage"):    "FLAC",
		patched(wav, 20, "\x11"):         "ADPCM",
		patched(wav, 22, "\x00"):         "0 channels",
		patched(wav, 24, "\x00\x00"):     "samples a second, got 0",
		"\x1a\x45\xdf\xa3":               "WebM",
		id3 + "\xff\xf1\x50\x80":         "AAC",
		patched(silentMP3(2), 1, "\xfd"): "MP2",
		"OggS" + wav[12:36] + "OpusHead": "Opus; convert it to WAV",

		patched(patched(patched(wav, 20, "\x03"), 32, "\x04"), 44, "\x00\x00\xc0\x7f"): "NaN",
	} {
		if _, err := read(file, 16000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", file, err, want)
		}
	}
	if _, err := Open(t.Context(), patched(piped, 22, "\xff\xff\xff\xff")); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v for a header with six days of samples", err)
	}
}

// A tone within the band comes out as if it had been sampled at the new rate, and one past it not at all.
func TestResamplesTones(t *testing.T) {
	const to = 16000
	random := rand.New(rand.NewPCG(1, 2))
	for _, from := range []int{8000, 11025, 15999, 22050, 44100, 44101, 48000, 192000, MinRate + random.IntN(99000), MaxRate} {
		nyquist := float64(min(from, to)) / 2
		for _, hertz := range []float64{random.Float64() * 0.9 * nyquist, 0.9 * nyquist, 1.01 * nyquist, float64(from) * 0.45} {
			if hertz >= float64(from)/2 || hertz > 0.9*nyquist && hertz < nyquist {
				continue
			}
			got := must(read(string(WAV(tone(hertz, from, from/4+random.IntN(99)), from)), to))
			want := floats(tone(hertz, to, len(got)))
			if hertz > nyquist {
				clear(want)
			}
			if off := distance(got[1000:3000], want[1000:3000]); off > 1e-4 {
				t.Errorf("%.0f Hz at a rate of %d is off by %.1e", hertz, from, off)
			}
		}
	}
}

func TestSpectrogramIsTheSameInAnyBlocks(t *testing.T) {
	random, mel := rand.New(rand.NewPCG(3, 4)), Mel{Rate: 16000, Bands: 20, Span: 400, Hop: 160, Least: 1600}
	for _, length := range []int{1, 200, 201, 1599, 1600, 1759, 1760, 3333} {
		samples := tone(7000*random.Float64(), mel.Rate, length)
		r := must(Open(t.Context(), string(WAV(samples, mel.Rate))))
		whole, parts := slices.Repeat([]float32{99}, mel.Frames(r)*mel.Bands), make([]float32, mel.Frames(r)*mel.Bands)
		must(0, mel.Write(t.Context(), whole, r))
		r.decode = func(take sink) error {
			for block := range slices.Chunk(floats(samples), 1+random.IntN(300)) {
				must(0, take(block))
			}
			return nil
		}
		must(0, mel.Write(t.Context(), parts, r))
		if !slices.Equal(whole, parts) {
			t.Errorf("%d samples: off by %v", length, distance(whole, parts))
		}
	}
}

func FuzzOpen(f *testing.F) {
	samples, random := tone(440, 8000, 300), rand.New(rand.NewPCG(5, 6))
	for _, file := range []string{string(WAV(samples, 8000)), pipedFLAC(samples), id3 + silentMP3(3), patched(silentMP3(3), 21, "Xing\x00\x00\x00\x0f")} {
		f.Add(file)
		for range 50 {
			f.Add(patched(file, random.IntN(64), string([]byte{byte(random.Uint32())}))[:len(file)-random.IntN(2)*random.IntN(len(file))])
		}
	}
	f.Fuzz(func(t *testing.T, file string) {
		got, err := read(file, 16000)
		if err == nil && (len(got) == 0 || !(distance(got, make([]float32, len(got))) < math.MaxFloat32)) {
			t.Errorf("got %d samples, not all finite, and no error", len(got))
		}
	})
}

// host/task/testdata/reference writes the files, and what libsndfile and transformers make of them.
func TestAgreesWithPython(t *testing.T) {
	folder := os.Getenv("TENON_TASK_REFERENCE")
	if folder == "" {
		t.Skip("it needs Python: run .ci/run checkpoints")
	}
	var cases []struct {
		File, Want string
		Tolerance  float64
		Bands      int
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "sounds.json"))), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("got %d cases and %v", len(cases), err)
	}
	for _, c := range cases {
		file, want := string(must(os.ReadFile(c.File))), abi.Elements[float32](must(os.ReadFile(c.Want)))
		got, err := read(file, 0)
		if c.Bands > 0 {
			mel, r := Mel{Rate: 16000, Bands: c.Bands, Span: 400, Hop: 160, Least: 480000}, must(Open(t.Context(), file))
			got = make([]float32, mel.Frames(r)*c.Bands)
			err = mel.Write(t.Context(), got, r)
		}
		if off := distance(got, want); err != nil || !(off <= c.Tolerance) {
			t.Errorf("%s: got %d numbers of %d, off by %.1e, and %v", filepath.Base(c.File), len(got), len(want), off, err)
		}
	}
}
