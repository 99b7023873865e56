package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/internal/source/hub"
	"github.com/tenon-runtime/tenon/host/serve/internal/batch"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
)

// open loads one version of a model, and readies it for requests.
func (r *Repository) open(ctx context.Context, s source, v triton.Version) (_ *Model, err error) {
	if v.Err != nil {
		return nil, v.Err
	}
	m := &Model{Name: s.name, Version: versionName(v), target: v.File, folder: s.folder, version: v}
	config, target := *r.Config(), v.File
	plan, named := scheduling(&config, target)
	if s.folder != nil && s.folder.HasConfig() {
		translated, err := s.folder.Plan(v, reader{r, ctx})
		if err != nil {
			return nil, err
		}
		if ignored := s.folder.Ignored(); len(ignored) > 0 {
			r.Logger.Info("these fields of config.pbtxt only tune Triton, and are ignored", "model", m.Name, "fields", ignored)
		}
		if translated.Batch.MaxSize > 0 {
			plan.Batch = translated.Batch
		}
		m.declared, target = &translated.Signature, m.Name+"/"+m.Version
		config.Models, config.Plans = translated.Models, map[string]host.PlanConfig{target: translated.PlanConfig}
	}
	if m.Loaded, err = r.Host.Load(ctx, target, r.optionsFor(config)...); err != nil {
		return nil, err
	}
	m.holders.Store(1)
	m.Priority, m.Task, m.LoadedAt = plan.Priority, m.Loaded.Task(), time.Now()
	if ref, err := hub.Parse(cmp.Or(config.Models[target].Path, target)); err == nil {
		m.Repo = ref.Repo
	}
	slots := slots(&config)
	if m.Task != nil {
		slots, plan.Batch = checkpointSlots, host.BatchConfig{}
	}
	logger := r.Logger.With("model", s.name)
	m.Queue = &schedule.Queue{
		Run: m.run, Tally: r.tallyOf(m), Room: config.Serve.Queue, Slots: slots, Logger: logger,
		MaxRows: plan.Batch.MaxSize, MaxDelay: time.Duration(plan.Batch.MaxDelay),
	}
	if err = m.describe(ctx, logger); err == nil && plan.Batch.MaxSize > 0 {
		model := batch.Model{Inputs: m.Inputs, Unbatched: plan.Unbatched, Prove: m.Loaded.ProveBatch}
		m.Queue.Layout, err = batch.NewLayout(ctx, model, plan.Batch.Mask, logger)
		if err != nil && !named && ctx.Err() == nil { // one model should not keep the rest of its folder from serving
			logger.Warn("requests will not be batched", "reason", err)
			err = nil
		}
	}
	if err != nil {
		m.Release()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	r.warm(pipeline.WithUsage(ctx, nil), m) // it is no work of the client that asked for the load
	return m, nil
}

// warm runs a model once before it replaces one that has had requests, on made-up inputs
// shaped like the latest of them. No client then waits for it to compile or pack weights.
// A checkpoint is always warmed, since its inputs are known.
func (r *Repository) warm(ctx context.Context, m *Model) {
	const patience = 30 * time.Second
	var latest schedule.Counts
	e, _ := r.Entry(m.Name)
	for _, tally := range e.Tallies {
		if c := tally.Counts(); c.LastRun.After(latest.LastRun) {
			latest = c
		}
	}
	if latest.Runs == 0 && m.Task == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	outputs, err := m.runStandIn(ctx, latest.LastShapes)
	outputs.Release()
	if err != nil { // a good model may refuse made-up values, or take other shapes than the old one
		r.Logger.Info("not warmed", "model", m.Name, "version", m.Version, "reason", err)
	}
}

func (r *Repository) optionsFor(config host.Config) []host.LoadOption {
	return append(slices.Clone(r.options), host.FromConfig(config))
}

// scheduling returns a target's priority and batch, and whether the config gives them under its name.
func scheduling(config *host.Config, target string) (plan host.PlanConfig, named bool) {
	if plan, named = config.Plans[target]; named {
		return plan, true
	}
	if model, named := config.Models[target]; named {
		return host.PlanConfig{Priority: model.Priority, Batch: model.Batch}, true
	}
	return host.PlanConfig{Batch: config.Serve.Batch}, false
}

// slots is enough runs at once to keep any device's streams busy.
func slots(config *host.Config) int {
	slots := min(runtime.GOMAXPROCS(0)+1, 16)
	for _, device := range config.Devices {
		slots = max(slots, device.Streams)
	}
	return slots
}

// tallyOf returns the counts of m's version, which go on through reloads.
func (r *Repository) tallyOf(m *Model) (tally *schedule.Tally) {
	r.update(m.Name, func(e *entry) {
		if e.tallies[m.Version] == nil {
			e.tallies[m.Version] = &schedule.Tally{}
		}
		tally = e.tallies[m.Version]
	})
	return tally
}

// reader is the [triton.Repository] of one load.
type reader struct {
	*Repository
	ctx context.Context
}

func (r reader) Inspect(file string) (*host.Inspection, error) {
	return r.Host.Inspect(r.ctx, file, r.optionsFor(*r.Config())...)
}

func (r reader) Member(name string, version int64) (*triton.Folder, triton.Version, error) {
	var pinned string
	if version > 0 {
		pinned = strconv.FormatInt(version, 10)
	}
	m, err := r.Acquire(name, pinned)
	if err != nil {
		return nil, triton.Version{}, errors.New(status.Convert(err).Message())
	}
	defer m.Release()
	if m.folder == nil {
		return nil, triton.Version{}, errors.New("it is not in a folder of its own, as the models of a Triton repository are")
	}
	return m.folder, m.version, nil
}
