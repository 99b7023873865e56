package triton

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// anyModel has one model, from x to y, in every file. Its member "self" is the folder itself.
type anyModel struct{ self *Folder }

func (anyModel) Inspect(string) (*host.Inspection, error) {
	return &host.Inspection{Inputs: []host.Port{{Name: "x", DType: tensor.Float32}}, Outputs: []host.Port{{Name: "y", DType: tensor.Float32}}}, nil
}

func (m anyModel) Member(name string, _ int64) (*Folder, Version, error) {
	if name == "self" {
		return m.self, Version{}, nil
	}
	return &Folder{}, Version{}, nil
}

// FuzzConfig expects any config.pbtxt to be refused, or to give a plan whose jobs make its outputs.
func FuzzConfig(f *testing.F) {
	const ports = `input { name: "x" data_type: TYPE_FP32 dims: [-1, 4] reshape { shape: [2, -1, 2] } } output { name: "y" data_type: TYPE_FP32 } `
	const maps = `input_map { key: "x" value: "x" } output_map { key: "y" value: "y" } `
	f.Add(ports + "max_batch_size: 8 dynamic_batching {} version_policy { specific { versions: [1, 2] } }")
	f.Add(ports + `platform: "ensemble" ensemble_scheduling { step { model_name: "m" ` + maps + "} }")
	f.Add(ports + `platform: "ensemble" ensemble_scheduling { step { model_name: "self" ` + maps + "} }")
	f.Fuzz(func(t *testing.T, text string) {
		path := t.TempDir()
		if err := os.WriteFile(filepath.Join(path, configFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		folder, err := Open(path)
		if err != nil {
			return
		}
		plan, err := folder.Plan(folder.Versions[0], anyModel{folder})
		if err != nil {
			return
		}
		for _, name := range plan.PlanConfig.Outputs {
			makes := func(job host.JobConfig) bool { return job.Out["y"] == name || job.Out["out"] == name }
			if !slices.ContainsFunc(plan.Jobs, makes) {
				t.Errorf("no job makes %q in %+v", name, plan.Jobs)
			}
		}
	})
}
