package task_test

import (
	"errors"
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestOffsetsHoldAfterEmojiAndAccents(t *testing.T) {
	// Every label starts an entity, so each word is one.
	h, dir := openHost(t, host.Config{}), checkpointtest.BERT("BertForTokenClassification", "B-A", "B-B").Dir(t)
	const text = "👩‍🚀 Zoë e\u0301te\u0301 ok"
	found := must(must(task.NewTagger(t.Context(), h, dir)).Entities(t.Context(), []string{"", text}))
	var spans []string
	for _, e := range found[1] {
		if spans = append(spans, e.Text); text[e.Start:e.End] != e.Text {
			t.Errorf("%+v is not at its offsets", e)
		}
	}
	if want := []string{"👩‍🚀", "Zoë", "e\u0301te", "ok"}; len(found[0]) != 0 || !slices.Equal(spans, want) {
		t.Errorf("got %v and %q, want none and %q", found[0], spans, want)
	}

	out := must(must(h.Load(t.Context(), dir)).Run(t.Context(), tensor.Map{"text": must(tensor.From([]string{text}, 1))}))
	if starts := must(tensor.Read[int64](out["start"])); !slices.Equal(starts, []int64{0, 4, 8, 14}) {
		t.Errorf("a tensor's offsets count characters, got %v", starts)
	}
}

func TestAnAnswerIsTheBestOfAllWindows(t *testing.T) {
	a := must(task.NewAnswerer(t.Context(), openHost(t, host.Config{}), checkpointtest.BERT("BertForQuestionAnswering").Dir(t)))
	// The question and the special tokens leave 28 for the text, which is two windows.
	first, second := strings.Repeat("é a ", 14), "b c d e f g h i j k l m n o p q r s t u v w x y z 1 2 3"
	answer := func(text string) task.Span {
		return must(a.Answer(t.Context(), "q", text, host.WithSettings(host.Settings{"doc_stride": 0})))
	}
	want := answer(first)
	if later := answer(second); later.Score > want.Score {
		want = later
	}
	for _, text := range []string{first + second, second + " " + first} {
		got := answer(text)
		wantClose(t, []float32{got.Score}, []float32{want.Score})
		if got.Text != want.Text || got.Text == "" || text[got.Start:got.End] != got.Text {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestRerankCutsTheLongerOfAPair(t *testing.T) {
	r := must(task.NewReranker(t.Context(), openHost(t, host.Config{}), checkpointtest.Reranker().Dir(t)))
	long := strings.Repeat("abcde", 12)
	_, err := r.Rerank(t.Context(), "cat", []string{"a", long})
	wantLine(t, err, "row 1", "it has 66 tokens")
	scores := must(r.Rerank(t.Context(), "cat", []string{long, long[:26], "a"}, host.WithSettings(host.Settings{"truncate": true})))
	wantClose(t, scores[:1], scores[1:2])
	wantApart(t, scores[:1], scores[2:])
}

func TestZeroShotScoresFollowTheirLabels(t *testing.T) {
	c := checkpointtest.BERT("BertForSequenceClassification", "contradiction", "neutral", "entailment")
	z := must(task.NewZeroShot(t.Context(), openHost(t, host.Config{}), c.Dir(t), host.Defaults(host.Settings{"hypothesis_template": "{}."})))
	forward := must(z.Classify(t.Context(), []string{"a cat"}, []string{"zoo", "1", "weather"}))[0]
	backward := must(z.Classify(t.Context(), []string{"other", "a cat"}, []string{"weather", "1", "zoo"}))[1]
	slices.Reverse(backward.Scores)
	wantClose(t, backward.Scores, forward.Scores)
	wantClose(t, []float32{forward.Scores[0] + forward.Scores[1] + forward.Scores[2]}, []float32{1})
	if forward.Label != backward.Label {
		t.Errorf("got %q and %q", forward.Label, backward.Label)
	}
	_, err := z.Classify(t.Context(), []string{"a"}, nil)
	wantLine(t, err, "at least one label")
}

func TestPicturesMayDifferInSize(t *testing.T) {
	c := must(task.NewClassifier(t.Context(), openHost(t, host.Config{}), checkpointtest.ViT("cat", "dog", "eel").Dir(t)))
	plain := func(fill color.Color, width, height int) image.Image {
		return image.NewPaletted(image.Rect(3, 5, 3+width, 5+height), color.Palette{fill})
	}
	var pictures []image.Image
	for i := range 20 {
		pictures = append(pictures, plain(color.White, 1+i, 90), plain(color.Black, 40, 1+i))
	}
	classes := must(c.ClassifyImages(t.Context(), pictures))
	wantApart(t, classes[0].Scores, classes[1].Scores)
	for i, class := range classes {
		wantClose(t, class.Scores, classes[i%2].Scores)
		if class.Label != c.Task().Labels[slices.Index(class.Scores, class.Score)] {
			t.Errorf("%+v has the wrong label", class)
		}
	}
	_, err := c.ClassifyImages(t.Context(), []image.Image{pictures[0], nil})
	wantLine(t, err, "row 1")
	_, err = c.Classify(t.Context(), []string{"a"})
	wantLine(t, err, "image")
}

func TestDecodingAPictureCountsInTheLimit(t *testing.T) {
	h := openHost(t, host.Config{Limits: host.Limits{Memory: 8 << 20}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}})
	c := must(task.NewClassifier(t.Context(), h, checkpointtest.ViT("cat", "dog").Dir(t)))
	must(c.ClassifyImages(t.Context(), []image.Image{image.NewGray(image.Rect(0, 0, 100, 100))}))
	_, err := c.ClassifyImages(t.Context(), []image.Image{image.NewGray(image.Rect(0, 0, 2000, 2000))})
	wantLine(t, err, "limits.memory")
}

func TestPairsCountInTheLimitBeforeTheyAreMade(t *testing.T) {
	h := openHost(t, host.Config{Limits: host.Limits{Memory: 8 << 20}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}})
	c := checkpointtest.BERT("BertForSequenceClassification", "contradiction", "entailment")
	z := must(task.NewZeroShot(t.Context(), h, c.Dir(t), host.Defaults(host.Settings{"hypothesis_template": "{}"})))
	_, labelsErr := z.Classify(t.Context(), slices.Repeat([]string{"a cat"}, 500), slices.Repeat([]string{"a"}, 2000))

	a := must(task.NewAnswerer(t.Context(), h, checkpointtest.BERT("BertForQuestionAnswering").Dir(t)))
	_, windowsErr := a.Answer(t.Context(), "q", strings.Repeat("a ", 50_000), host.WithSettings(host.Settings{"doc_stride": 27}))

	for _, err := range []error{labelsErr, windowsErr} {
		// The first tensor would be refused too, but it is smaller, and comes after the pairs.
		if short, ok := errors.AsType[*host.MemoryError](err); !ok || short.Need < 64<<20 {
			t.Errorf("got %v", err)
		}
	}
}
