package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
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

func TestPlanSaysWhyTheHostHasAJobAndListsNoEmptyOne(t *testing.T) {
	inWorkshop(t)
	write(t, "unique.onnx", oneNode("Unique", typeOf(abi.Float32, 1), "x"))
	write(t, "concat.onnx", oneNode("StringConcat", typeOf(abi.String, 1), "x", "z"))
	tenon(t, "plan", "unique.onnx", "-i", "x=[1, 1]").prints("on host\n  because no device has a primitive")
	var plan host.Plan
	if err := json.Unmarshal([]byte(tenon(t, "plan", "concat.onnx", "-i", "x=a", "-i", "z=b", "--json").prints().stdout), &plan); err != nil {
		t.Fatal(err)
	}
	if last := plan.Jobs[len(plan.Jobs)-1]; last.Device != "host" || !slices.Equal(last.Keep, []string{"y"}) {
		t.Errorf("got %+v", plan.Jobs)
	}
}

func TestEmptyJobsHandOnWhatTheyFree(t *testing.T) {
	step := make([]host.PlanStep, 1)
	got := withoutEmptyJobs([]host.PlanJob{{Free: []string{"a"}}, {Name: "real", Steps: step, Keep: []string{"b"}}, {Keep: []string{"y"}, Free: []string{"b"}}})
	if want := []host.PlanJob{{Name: "real", Steps: step, Keep: []string{"y"}, Free: []string{"a", "b"}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
