package ops

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/tenon-runtime/tenon/internal/opcall"
)

const (
	describeExport = "tenon_describe"
	reserveExport  = "tenon_reserve"
	runExport      = "tenon_run"

	// maxText bounds a signature, a message, and what is kept of standard error.
	maxText = 16 << 10
)

// guest is the instance of a module, and all that it can reach.
type guest struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	run      api.Function
	reserve  api.Function
	memory   memory
	window   window
	files    map[string][]byte
	mailbox  opcall.Mailbox

	// The rest is the state of one request.
	signature string
	failed    bool
	failure   string
	stderr    []byte
	calling   bool
	tensors   []placed
	// dims is room for the shape of the output that is being asked for.
	dims [maxRank]int
	// selfSized is the total size of the outputs that the host could not foresee.
	selfSized int
}

// start runs the module's start-up code, and returns its signature.
func (g *guest) start() (string, error) {
	if err := g.memory.open(); err != nil {
		return "", err
	}
	g.window = window{memory: &g.memory, extend: g.extend}
	// WASI has no file, socket, argument or variable. Its clocks and random bytes are real, where
	// wazero's own would give every instance the same date and the same secrets.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader).
		WithStdout(writerFunc(g.log)).WithStderr(writerFunc(g.logError))
	ctx := experimental.WithMemoryAllocator(context.Background(), &g.memory)
	module, err := g.runtime.InstantiateModule(ctx, g.compiled, config)
	if err == nil {
		g.run, g.reserve = module.ExportedFunction(runExport), module.ExportedFunction(reserveExport)
		_, err = module.ExportedFunction(describeExport).Call(context.Background())
	}
	if err != nil {
		return "", fmt.Errorf("in its start-up: %w", err)
	}
	return g.signature, nil
}

type writerFunc func([]byte)

func (w writerFunc) Write(text []byte) (int, error) {
	w(text)
	return len(text), nil
}

func (g *guest) log(text []byte) { g.mailbox.AppendLog(text) }

// logError holds the text until the request ends. It may be a runtime saying why it gave
// up, which belongs in the error and not in the log.
func (g *guest) logError(text []byte) {
	g.stderr = append(g.stderr, text[:min(len(text), maxText-len(g.stderr))]...)
}

// extend has the guest set memory aside for the window. It may run inside an import.
func (g *guest) extend(size int) (int, error) {
	calling := g.calling
	g.calling = false // so that it cannot come back here
	results, err := g.reserve.Call(context.Background(), uint64(size))
	g.calling = calling
	if err != nil {
		return 0, err
	}
	at := int(uint32(results[0]))
	if at == 0 || at+size > len(g.memory.bytes) {
		return 0, fmt.Errorf("%s did not give the %d bytes that its tensors need", reserveExport, size)
	}
	return at, nil
}

// goPanic finds the line in which Go's runtime says why it stops.
var goPanic = regexp.MustCompile(`(?m)^panic: .*`)

// explain says why the guest stopped. The first line is the cause, in the guest's own words
// too if it had any, and a server sends clients no more. Stack traces follow it.
func (g *guest) explain(err error) string {
	text := strings.NewReplacer("wasm error: ", "trap: ", " (recovered by wazero)", "").Replace(err.Error())
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		text = fmt.Sprintf("it exited with status %d", exit.ExitCode())
	}
	said := strings.TrimSpace(string(g.stderr))
	if g.failed {
		text = strings.ReplaceAll(g.failure, "\n", " ") + ": " + text
	} else if cause := goPanic.FindString(said); cause != "" {
		text = cause + ": " + text
	}
	if said != "" {
		text += "\nit said:\n" + said
	}
	return text
}
