package host

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/sandbox"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/run/variable"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/internal/machine"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Host owns devices, and the models that run on them.
type Host struct {
	config    Config
	engine    exec.Engine
	ops       sandbox.Registry
	variables *variable.Store
	pages     decode.Memory

	mu      sync.Mutex
	devices map[string]*supervisor.Device
	models  map[*Model]struct{}
	closed  bool
}

// Open returns a host. It starts nothing: each device starts when a model needs it.
func Open(ctx context.Context, config Config) (*Host, error) {
	if inChild() {
		return nil, errors.New("a host cannot be opened in one of Tenon's own child processes")
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.Devices, config.Models, config.Plans = maps.Clone(config.Devices), maps.Clone(config.Models), maps.Clone(config.Plans)
	config.Ops = maps.Clone(config.Ops)
	h := &Host{config: config, models: map[*Model]struct{}{}}
	budget := storage.NewBudget(cmp.Or(int(config.Limits.Memory), storage.DefaultLimit()), h.reclaim)
	h.variables, h.pages.Budget = variable.NewStore(budget), budget
	h.engine = exec.Engine{
		Device:  h.device,
		Budget:  budget,
		Weights: &weights.Store{Budget: budget},
		Debug:   compile.Debug{Poison: config.Debug.Poison, NoGC: config.Debug.NoGC, NoFusion: config.Debug.NoFusion},
		Threads: cmp.Or(config.Devices[defaultDevice].Threads, machine.Threads()),
	}
	h.devices = h.newDevices()
	return h, nil
}

// OpenFile is [Open] with the config in a TOML file.
func OpenFile(ctx context.Context, path string) (*Host, error) {
	config, err := ReadConfig(path)
	if err != nil {
		return nil, err
	}
	return Open(ctx, config)
}

// Close ends the devices and closes the models. Runs that are under way fail with
// [ErrClosed]. Tensors stay valid. Closing twice does no harm.
func (h *Host) Close() error {
	if h == nil { // what a failed Open returned
		return nil
	}
	h.mu.Lock()
	models, again := slices.Collect(maps.Keys(h.models)), h.closed
	h.closed = true
	h.mu.Unlock()
	if again {
		return nil
	}
	var closing sync.WaitGroup
	for _, device := range h.allDevices() {
		closing.Go(device.Close)
	}
	closing.Go(h.ops.Close)
	closing.Wait()
	for _, m := range models {
		m.Close()
	}
	return nil
}

func (h *Host) isClosed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.closed
}

// reclaim frees the memory that is only being kept warm.
func (h *Host) reclaim() {
	h.variables.Trim()
	h.pages.Reclaim()
	for _, device := range h.allDevices() {
		device.Streams.TrimIdle()
	}
}
