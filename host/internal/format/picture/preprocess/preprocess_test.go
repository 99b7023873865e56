package preprocess_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/format/picture/preprocess"
)

// noise is the same as noise in testdata/cases.py.
func noise(width, height int) *picture.Picture {
	p := &picture.Picture{Width: width, Height: height, RGB: make([]byte, 3*width*height)}
	for i := range uint32(len(p.RGB)) {
		p.RGB[i] = byte((i*i*2654435761 + i*2246822519) >> 24)
	}
	return p
}

// prepare starts from NaN, so that an element that is not written shows.
func prepare(config, model string, pic *picture.Picture) (y []float32, size [2]int, err error) {
	p, err := preprocess.Parse([]byte(config), model)
	if err != nil {
		return nil, size, err
	}
	if size[0], size[1], err = p.SizeFor(pic); err != nil {
		return nil, size, err
	}
	if height, width := p.Size(); height != 0 && size != [2]int{height, width} {
		panic(fmt.Sprint("Size is ", height, width, ", but SizeFor is ", size))
	}
	y = slices.Repeat([]float32{float32(math.NaN())}, size[0]*size[1]*3)
	return y, size, p.Write(y, pic)
}

func mustPrepare(t *testing.T, config, model string, pic *picture.Picture) ([]float32, [2]int) {
	t.Helper()
	y, size, err := prepare(config, model, pic)
	if err != nil {
		t.Fatalf("%s: %v", config, err)
	}
	return y, size
}

func TestResultsHaveTheBitsOfTransformers(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	if err != nil || len(data) == 0 {
		t.Fatal("no cases: ", err)
	}
	for line := range bytes.Lines(data) {
		var c struct {
			Model   string
			Config  json.RawMessage
			In, Out [2]int
			CRC     uint32
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		y, size := mustPrepare(t, string(c.Config), c.Model, noise(c.In[1], c.In[0]))
		if crc := crc32.ChecksumIEEE(abi.Bytes(y)); size != c.Out || crc != c.CRC {
			t.Errorf("got the size %v and the checksum %d for %s", size, crc, line)
		}
	}
}

func TestSize(t *testing.T) {
	for config, want := range map[string][2]int{
		`{}`:                        {224, 224},
		`{"do_center_crop": false}`: {0, 0},
		`{"do_center_crop": false, "size": [5, 7]}`:                      {5, 7},
		`{"do_center_crop": false, "size": [5, 7], "do_resize": false}`:  {0, 0},
		`{"image_processor": {"crop_size": 9}, "processor_class": "x"}`:  {9, 9},
		`{"image_processor_type": "ConvNextImageProcessor", "size": 99}`: {99, 99},
	} {
		p, err := preprocess.Parse([]byte(config), "clip")
		if err != nil {
			t.Fatal(err)
		}
		if height, width := p.Size(); [2]int{height, width} != want {
			t.Errorf("%s: got %d by %d, want %v", config, height, width, want)
		}
	}
}

var refused = map[string]string{
	`[]`: "JSON object",
	`{"image_processor_type": "DetrImageProcessor"}`:     "DetrImageProcessor",
	`{"feature_extractor_type": "BeitFeatureExtractor"}`: "BeitFeatureExtractor",
	`{"auto_map": {"AutoImageProcessor": "my.Class"}}`:   "auto_map",
	`{"do_pad": true}`:                         "do_pad",
	`{"use_square_size": true}`:                "use_square_size",
	`{"do_resize": "no"}`:                      "do_resize",
	`{"resample": 8}`:                          "resample",
	`{"size": 0}`:                              "size: expected a shortest_edge from 1",
	`{"size": [1, 2, 3]}`:                      "size",
	`{"size": [5, 5]}`:                         "needs a shortest_edge",
	`{"size": {"longest_edge": 5}}`:            `got ["longest_edge"]`,
	`{"size": 5000}`:                           "5000 by 5000 is over",
	`{"size": 99, "crop_pct": 0}`:              "crop_pct",
	`{"do_center_crop": true}`:                 "crop_size",
	`{"image_mean": [0.5]}`:                    "image_mean",
	`{"image_std": [1, 0, 1]}`:                 "image_std",
	`{"do_resize": false, "image_std": "one"}`: "image_std",
}

func TestBadConfigsAreRefusedByName(t *testing.T) {
	for config, want := range refused {
		if _, err := preprocess.Parse([]byte(config), "resnet"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
	if _, err := preprocess.Parse([]byte(`{}`), "swin"); err == nil || !strings.Contains(err.Error(), "swin") {
		t.Errorf("with no class: got %v", err)
	}
}

func TestBadPicturesAreRefused(t *testing.T) {
	for _, c := range []struct {
		config        string
		width, height int
		want          string
	}{
		{`{}`, 0, 5, "is empty"},
		{`{}`, 1<<20 + 1, 1, "an edge of over"},
		{`{"size": 512}`, 1, 1 << 20, "too narrow"},
		{`{"size": {"shortest_edge": 9, "longest_edge": 9}}`, 1, 99, "resize it to 0 by"},
		{`{"do_center_crop": false}`, 1, 999, "224 by 223776, which is over"},
	} {
		if _, _, err := prepare(c.config, "clip", noise(c.width, c.height)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	p, _ := preprocess.Parse([]byte(`{}`), "clip")
	if err := p.Write(make([]float32, 5), noise(1, 1)); err == nil {
		t.Error("a short destination was accepted")
	}
}

func TestNarrowPicturesTakeLittleMemory(t *testing.T) {
	for _, pic := range []*picture.Picture{noise(100_000, 1), noise(1, 100_000)} {
		for _, model := range []string{"vit", "clip"} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			mustPrepare(t, `{}`, model, pic)
			runtime.ReadMemStats(&after)
			// All that CLIP resizes would take 15 GB, and ViT's passes in the wrong order 67 MB.
			if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
				t.Errorf("%s took %d bytes for %d by %d", model, used, pic.Width, pic.Height)
			}
		}
	}
}

func TestProperties(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		pic, height, width := noise(1+r.IntN(60), 1+r.IntN(60)), 1+r.IntN(40), 1+r.IntN(40)
		keys := fmt.Sprintf(`"size": [%d, %d], "resample": %d, "do_rescale": false, "do_normalize": false`, height, width, r.IntN(8))
		whole, _ := mustPrepare(t, "{"+keys+"}", "vit", pic)

		// A crop is a part of the whole, with black around it.
		cropped, size := mustPrepare(t, fmt.Sprintf(`{%s, "crop_size": [%d, %d]}`, keys, 1+r.IntN(40), 1+r.IntN(40)), "deit", pic)
		for i, got := range cropped {
			y, x, want := i/3/size[1]+(height-size[0])>>1, i/3%size[1]+(width-size[1])>>1, float32(0)
			if 0 <= y && y < height && 0 <= x && x < width {
				want = whole[3*(y*width+x)+i%3]
			}
			if got != want {
				t.Fatalf("%s, cropped to %v: element %d is %v, want %v", keys, size, i, got, want)
			}
		}

		// One colour stays that colour.
		colour := []byte{0, byte(r.IntN(256)), 255}
		pic.RGB = bytes.Repeat(colour, pic.Width*pic.Height)
		plain, _ := mustPrepare(t, "{"+keys+"}", "vit", pic)
		for i, got := range plain {
			if got != float32(colour[i%3]) {
				t.Fatalf("%s: element %d of the colour %v is %v", keys, i, colour, got)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for config := range refused {
		f.Add(config, uint8(3), uint8(200))
	}
	f.Add(`{"size": 9, "crop_pct": 1.5, "resample": 0, "do_center_crop": true, "crop_size": [4, 20]}`, uint8(7), uint8(1))
	f.Add(`{"image_processor_type": "CLIPImageProcessor", "size": {"shortest_edge": 9, "longest_edge": 12}, "crop_size": 5}`, uint8(70), uint8(9))
	f.Fuzz(func(t *testing.T, config string, width, height uint8) {
		y, _, err := prepare(config, "resnet", noise(int(width), int(height)))
		if err == nil && slices.ContainsFunc(y, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			t.Error("an element is not finite, or was not written")
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for _, model := range []string{"vit", "dinov2"} {
		for _, size := range [][2]int{{640, 480}, {4000, 3000}, {3000, 4000}} {
			b.Run(fmt.Sprintf("%s/%dx%d", model, size[0], size[1]), func(b *testing.B) {
				p, _ := preprocess.Parse([]byte(`{}`), model)
				pic, y := noise(size[0], size[1]), make([]float32, 224*224*3)
				for b.Loop() {
					if err := p.Write(y, pic); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
