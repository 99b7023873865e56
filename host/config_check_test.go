package host

import (
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/graph"
)

func TestConfigCheck(t *testing.T) {
	model := func(m ModelConfig) Config { return Config{Models: map[string]ModelConfig{"m": m}} }
	plan := func(p PlanConfig) Config { return Config{Plans: map[string]PlanConfig{"m": p}} }
	device := func(d DeviceConfig) Config { return Config{Devices: map[string]DeviceConfig{"d": d}} }
	jobs := []JobConfig{{Model: "a.onnx"}}
	clash := Config{Models: model(ModelConfig{Path: "a"}).Models, Plans: plan(PlanConfig{Jobs: jobs}).Plans}
	for want, c := range map[string]Config{
		`model "m": it has no path`:              model(ModelConfig{}),
		`model "m": it has both`:                 model(ModelConfig{Path: "a", Graph: new(graph.Graph)}),
		`model "m": expected the priority`:       model(ModelConfig{Path: "a", Priority: High + 1}),
		`a model has an empty name`:              {Models: map[string]ModelConfig{"": {Path: "a"}}},
		`plan "m": a model has the same name`:    clash,
		`plan "m": it has no jobs`:               plan(PlanConfig{}),
		`plan "m": job 2 names no model`:         plan(PlanConfig{Jobs: append(jobs, JobConfig{})}),
		`plan "m": expected micro_batch from 0`:  plan(PlanConfig{Jobs: jobs, MicroBatch: -1}),
		`plan "m": expected the priority`:        plan(PlanConfig{Jobs: jobs, Priority: Low - 1}),
		`device "d": expected threads from 0 to`: device(DeviceConfig{Threads: 1e6}),
		`device "d": expected streams from 0 to`: device(DeviceConfig{Streams: -1}),
		`model "m": its batch has no max_size`:   model(ModelConfig{Path: "a", Batch: BatchConfig{Mask: "m"}}),
		`plan "m": expected a batch.max_delay`:   plan(PlanConfig{Jobs: jobs, Batch: BatchConfig{MaxSize: 2, MaxDelay: -1}}),
		`serve: expected both tls_cert`:          {Serve: ServeConfig{TLSCert: "c"}},
		`serve: expected a max_request`:          {Serve: ServeConfig{MaxRequest: 64}},
		`serve: expected a request_memory`:       {Serve: ServeConfig{MaxRequest: 1 << 20, RequestMemory: 1 << 19}},
		`serve: expected queue from 0`:           {Serve: ServeConfig{Queue: -1}},
		`limits.memory: `:                        {Limits: Limits{Memory: -1}},
	} {
		if err := c.check(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, c := range []Config{{}, model(ModelConfig{Graph: new(graph.Graph), Device: "cpu"}), plan(PlanConfig{Jobs: jobs})} {
		if err := c.check(); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
