package serve_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

type label struct {
	Label string
	Score float32
}

func wantLabels(t *testing.T, got []label, want task.Class) {
	t.Helper()
	var scores []float32
	for _, l := range slices.Backward(got) {
		scores = append(scores, l.Score)
	}
	wantClose(t, scores, slices.Sorted(slices.Values(want.Scores)))
	if got[0].Label != want.Label {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTEIUsesTheOneModelThatHasTheTask(t *testing.T) {
	f := start(t, checkpoints(t))
	vectors := must(must(task.NewEmbedder(t.Context(), f.host, "embed")).Embed(t.Context(), []string{"a b"}, host.WithSettings(host.Settings{"prompt_name": "query"})))
	for _, path := range []string{"/embed", "/"} {
		wantClose(t, decode[[][]float32](f.send(path, `{"inputs":"a b","prompt_name":"query"}`))[0], vectors[0])
	}
	wantClose(t, decode[[]float32](f.send("/", `{"inputs":{"source_sentence":"a","sentences":["a"]},"parameters":{}}`)), []float32{1})
	f.send("/embed", `{"inputs":"a","truncation_direction":"left"}`).is(400, "truncates on the right", `"error_type":"Validation"`)
	f.get("/info").is(200, `"model_id":"embed"`, `"embedding"`)

	classes := must(must(task.NewClassifier(t.Context(), f.host, "classify")).Classify(t.Context(), []string{"a", "b"}))
	wantLabels(t, decode[[]label](f.send("/predict", `{"inputs":"a"}`)), classes[0])
	wantLabels(t, decode[[][]label](f.send("/predict", `{"inputs":[ ["a"],["b"]]}`))[1], classes[1])
	wantLabels(t, decode[[][]label](f.send("/?model=classify", `{"inputs":"b","parameters":{}}`))[0], classes[1])
	f.send("/predict", `{"inputs":["a","b"]}`).is(400, "is a pair")
	raw := decode[[]label](f.send("/predict", `{"inputs":"a","raw_scores":true}`))
	if sum := raw[0].Score + raw[1].Score + raw[2].Score; sum > 0.999 && sum < 1.001 {
		t.Errorf("%v are no logits", raw)
	}
	f.send("/", `{"inputs":"é a","model":"entities"}`).is(200, `"start":2,"word":"a"`)
	f.send("/tokenize", `{"inputs":"é a","model":"embed"}`).is(200, `"text":"[CLS]","special":true,"start":null`, `"text":"a","special":false,"start":3,"stop":4`)
}

func TestTEINormalizesByDefault(t *testing.T) {
	c := checkpointtest.Embedder()
	c.Stack("Pooling")
	f := start(t, host.Config{}, c.Dir(t))
	for body, unit := range map[string]bool{`{"inputs":"a"}`: true, `{"inputs":"a","normalize":false}`: false} {
		var squares float32
		for _, x := range decode[[][]float32](f.send("/embed", body))[0] {
			squares += x * x
		}
		if (squares > 0.999 && squares < 1.001) != unit {
			t.Errorf("%s gave the squared length %v", body, squares)
		}
	}
}

func TestAPictureIsABodyOrBase64(t *testing.T) {
	f := start(t, checkpoints(t), "picture", "embed")
	picture, file := image.NewGray(image.Rect(0, 0, 5, 7)), &bytes.Buffer{}
	picture.Pix[3] = 200
	must(0, png.Encode(file, picture))
	want := must(must(task.NewClassifier(t.Context(), f.host, "picture")).ClassifyImages(t.Context(), []image.Image{picture}))[0]
	wantLabels(t, decode[[]label](f.send("/", file.String())), want)
	wantLabels(t, decode[[]label](f.send("/", fmt.Sprintf(`{"inputs":%q,"parameters":{"top_k":2}}`, base64.StdEncoding.EncodeToString(file.Bytes())))), want)
	f.send("/?model=picture", `{"inputs":"`+f.url+`/cat.png"}`).is(400, "fetches no URL")
	f.send("/", file.String()[:40]).is(400)
}
