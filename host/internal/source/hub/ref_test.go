package hub

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Ref{
		"hf://org/repo":                       {"org/repo", "main", ""},
		"hf://org/repo@refs/pr/7":             {"org/repo", "refs/pr/7", ""},
		"hf://models/org/repo@v1/m.onnx":      {"org/repo", "v1", "m.onnx"},
		"hf://org/repo@v1/":                   {"org/repo", "v1", ""},
		"hf://org/repo/onnx/":                 {"org/repo", "main", "onnx"},
		"hf://org/repo/model.onnx":            {"org/repo", "main", "model.onnx"},
		"hf://org/re-po.1@v1.0/onnx/a b@2.pb": {"org/re-po.1", "v1.0", "onnx/a b@2.pb"},
		"hf://org/repo@refs/pr/7/model.onnx":  {"org/repo", "refs/pr/7", "model.onnx"},
		"hf://org/repo@fix%2Fit/100%.onnx":    {"org/repo", "fix/it", "100%.onnx"},
	} {
		for _, text := range []string{text, want.String()} {
			if got, err := Parse(text); got != want || err != nil || !IsURL(text) {
				t.Errorf("Parse(%q) = %#v, %v; want %#v", text, got, err, want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"org/repo/model.onnx":       "expected hf://ORG/REPO",
		"hf://org":                  "expected hf://ORG/REPO",
		"hf://models/org":           "expected ORG/REPO",
		"hf://datasets/org/repo":    "not its datasets",
		"hf://org/repo@/m":          "expected hf://ORG/REPO",
		"hf://../repo/m":            "repository name",
		"hf://org/a--b/m":           "repository name",
		"hf://org/repo@..%2F../m":   "revision",
		"hf://org/repo@%zz/m":       "escape",
		"hf://org/repo/../m":        "inside the repository",
		`hf://org/repo/a\..\..\..m`: "inside the repository",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), text) {
			t.Errorf("Parse(%q): got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("hf://models/org/repo@refs/pr/7/onnx/model.onnx")
	f.Add("hf://org/repo@fix%2Fit/100%.onnx")
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := Parse(text); err == nil {
			if again, err := Parse(ref.String()); again != ref {
				t.Errorf("%#v comes back as %#v, %v", ref, again, err)
			}
		}
	})
}

func TestSibling(t *testing.T) {
	got := Ref{"org/repo", "v1", "onnx/model.onnx"}.Sibling("data/weights")
	if want := (Ref{"org/repo", "v1", "onnx/data/weights"}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
