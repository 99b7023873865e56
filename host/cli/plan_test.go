package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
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
