package display

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

func TestPlanPicture(t *testing.T) {
	const markup = "<script>&\x00\"</script>"
	var file bytes.Buffer
	err := DrawPlan(&file, markup, &host.Plan{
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
