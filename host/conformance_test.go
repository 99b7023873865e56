package host_test

import (
	"os"
	"testing"

	"github.com/tenon-runtime/tenon/plugins/devicetest"
)

func TestTheCPUDevicePassesTheConformanceKit(t *testing.T) {
	if testing.Short() {
		t.Skip("-short: this runs thousands of cases")
	}
	cpu := devicetest.Plugin{Path: must(os.Executable()), Env: map[string]string{"TENON_CHILD": "cpu"}}
	err := devicetest.Check(t.Context(), cpu, func(r devicetest.Result) {
		t.Logf("%s: %s%s", r.Name, r.Detail, r.Skipped)
		if r.Skipped != "" && r.Name != "leaks" {
			t.Errorf("%s was skipped", r.Name)
		}
	})
	if err != nil {
		t.Error(err)
	}
}
