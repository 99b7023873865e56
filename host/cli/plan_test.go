package cli

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

func TestPlan(t *testing.T) {
	inWorkshop(t)
	write(t, "config.toml", `default = "twice"
[plans.twice]
sample = { a = [1, 2], b = [3, 4] }
jobs = [{ model = "add.onnx", out = { y = "sum" } }, { model = "add.onnx", in = { a = "sum" } }]`)
	tenon(t, "run").prints("values   7 10\n")
	tenon(t, "plan").prints("add on cpu\n", "  keep  b, sum\n", "  keep  y\n  free  sum\n", "lower bound")

	var report map[string]any
	if err := json.Unmarshal([]byte(tenon(t, "plan", "--json", "--svg", "plan.svg").prints().stdout), &report); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"peak_bytes", "lower_bound_bytes", "no_gc_bytes", "jobs"} {
		if report[key] == nil {
			t.Errorf("%s is missing from %v", key, report)
		}
	}
	if !bytes.HasPrefix(must(os.ReadFile("plan.svg")), []byte("<svg")) {
		t.Error("plan.svg is not a picture")
	}
}

func TestPlanPicture(t *testing.T) {
	const markup = "<script>&\x00\"</script>"
	var file bytes.Buffer
	err := drawPlan(&file, markup, &host.Plan{
		PeakBytes: 400,
		Jobs:      []host.PlanJob{{Name: markup, Steps: make([]host.PlanStep, 4)}},
		Buffers: []host.PlanBuffer{
			{Name: markup, Arena: "cpu", Offset: 100, Bytes: 200, FirstStep: 1, LastStep: 2},
			{Arena: "shared", Bytes: 100, FirstStep: 3, LastStep: 3},
		},
	})
	if err != nil || strings.Contains(file.String(), "<script") {
		t.Fatalf("got %v and\n%s", err, &file)
	}
	type rect struct {
		X      string `xml:"x,attr"`
		Y      string `xml:"y,attr"`
		Width  string `xml:"width,attr"`
		Height string `xml:"height,attr"`
	}
	var picture struct {
		Rects []rect `xml:"rect"`
	}
	want := []rect{{"", "", "100%", "100%"}, {"330.00", "200.00", "500.00", "240.00"}, {"830.00", "80.00", "250.00", "120.00"}}
	if err := xml.Unmarshal(file.Bytes(), &picture); err != nil || !slices.Equal(picture.Rects, want) {
		t.Errorf("got %v, %v, want %v", picture.Rects, err, want)
	}
}
