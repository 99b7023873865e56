package host

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/sandbox"
	"github.com/tenon-runtime/tenon/host/internal/source/hub"
	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ErrOpFailed is for a load or a run that a custom op's own fault ended, or that the op
// chose to fail. Such a call is never repeated. A run that the op chose to fail also
// matches [ErrBadInput].
var ErrOpFailed = exec.ErrOpFailed

// OpStats describes an op: the PIDs of its processes, the Calls that were made to them
// over gRPC, its Restarts and its pool of Sandboxes.
type OpStats = sandbox.Stats

const (
	defaultOpTimeout = Duration(30 * time.Second)
	defaultOpMemory  = 1 << 30
	// maxOpFile bounds a module, and each file that it is granted.
	maxOpFile = 1 << 30
)

// isOp reports whether a target is an op of the config or a module's file.
func (c *Config) isOp(target string) bool {
	_, isOp := c.Ops[target]
	_, isModel := c.Models[target]
	return isOp || !isModel && strings.EqualFold(path.Ext(target), ".wasm")
}

// openOp starts an op, which stays open until the loader's holds are released.
func (l *loader) openOp(target string) (*sandbox.Op, error) {
	if op := l.ops[target]; op != nil {
		return op, nil
	}
	config, named := l.config.Ops[target]
	name := target
	if !named {
		if !l.config.isOp(target) {
			return nil, fmt.Errorf("there is no op %q: expected a .wasm file or one of the config's %q", target, slices.Sorted(maps.Keys(l.config.Ops)))
		}
		config.Wasm, name = target, toolchain.NameOf(target)
	}
	spec, err := l.specOf(name, config)
	var op *sandbox.Op
	if err == nil {
		op, err = l.host.ops.Open(l.ctx, spec, l.holds)
	}
	if err != nil {
		return nil, fmt.Errorf("op %s: %w", name, err)
	}
	l.ops[target] = op
	return op, nil
}

func (l *loader) specOf(name string, config OpConfig) (spec sandbox.Spec, err error) {
	spec = sandbox.Spec{
		Name: name, Files: map[string][]byte{}, CacheDir: cacheDir("compiled"), Launch: ownExecutable(sandboxRole),
		Timeout: time.Duration(cmp.Or(config.Timeout, defaultOpTimeout)), Memory: int(cmp.Or(config.Memory, defaultOpMemory)),
		Sandboxes: cmp.Or(config.Sandboxes, min(max(runtime.GOMAXPROCS(0)+2, 4), 16)),
	}
	spec.Launch.Name, spec.Launch.Logger = "sandbox", l.host.config.Logger
	// If a sandbox crashes, Go must exit with its usual status, whatever the user has set.
	spec.Launch.Env = append(spec.Launch.Env, "GOTRACEBACK=none")
	switch {
	case config.Source == "":
		spec.Module, err = l.readFile(config.Wasm)
	case l.files != nil:
		err = fmt.Errorf("the source %q cannot be built from a file system: run `tenon op build`, and give the module as wasm", config.Source)
	default:
		spec.Module, err = toolchain.BuildCached(l.ctx, config.Source, cacheDir("built"), l.host.config.Logger)
	}
	for _, file := range slices.Sorted(maps.Keys(config.Files)) {
		if err == nil {
			spec.Files[file], err = l.readFile(config.Files[file])
		}
	}
	return spec, err
}

// cacheDir returns "" if the user has no cache.
func cacheDir(kind string) string {
	root := os.Getenv("TENON_CACHE_DIR")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		root = filepath.Join(user, "tenon")
	}
	root, _ = filepath.Abs(root) // a sandbox may have another working folder
	return filepath.Join(root, "ops", kind)
}

func (l *loader) readFile(name string) (content []byte, err error) {
	var file fs.File
	switch {
	case hub.IsURL(name):
		if name, _, err = l.host.fetch(l.ctx, name); err == nil {
			file, err = os.Open(name)
		}
	case l.files != nil:
		file, err = l.files.Open(name)
	default:
		file, err = os.Open(name)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if content, err = io.ReadAll(io.LimitReader(file, maxOpFile+1)); len(content) > maxOpFile {
		return nil, fmt.Errorf("%s is larger than %s", name, storage.FormatSize(maxOpFile))
	}
	return content, err
}

func (h *Host) fetch(ctx context.Context, url string) (path string, pinned hub.Ref, err error) {
	ref, err := hub.Parse(url)
	if err != nil {
		return "", ref, err
	}
	return hub.Fetch(ctx, ref, h.hubReporter())
}
