package ops

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// A module says which ABI it follows by exporting a function of this prefix and a number.
const (
	versionPrefix = "tenon_abi_"
	version       = opcall.ABIVersion
)

const compileGCPercent = 1000

// compile readies a module without running any of it.
func (g *guest) compile(module []byte, files []opcall.Tensor, cacheDir string, memoryLimit int) (err error) {
	g.memory.limit, g.files = memoryLimit, map[string][]byte{}
	for _, file := range files {
		g.files[file.Name] = file.Region.Data
	}
	if !bytes.HasPrefix(module, []byte("\x00asm")) {
		return fmt.Errorf("it is not a WebAssembly module: its %d bytes start with %q", len(module), module[:min(len(module), 16)])
	}
	if module, err = boundTables(module); err != nil {
		return err
	}
	if err := g.compileCached(module, cacheDir); err != nil {
		return fmt.Errorf("it is not a valid WebAssembly module: %w", err)
	}
	if _, err := wasi_snapshot_preview1.Instantiate(context.Background(), g.runtime); err != nil {
		return err
	}
	if err := g.provideImports(); err != nil {
		return err
	}
	// Another version has other imports and exports, and is the cause to name.
	if err := g.checkVersion(); err != nil {
		return err
	}
	return errors.Join(g.checkImports(), g.checkExports())
}

// compileCached gives each module a folder in the cache, so that a damaged entry can be
// dropped. A cache that cannot be used only costs time.
func (g *guest) compileCached(module []byte, cacheDir string) error {
	// Collecting as the heap grows from nothing would take a third of a cached load.
	defer debug.SetGCPercent(debug.SetGCPercent(compileGCPercent))
	config := wazero.NewRuntimeConfig()
	attempt := func(config wazero.RuntimeConfig) (err error) {
		g.runtime = wazero.NewRuntimeWithConfig(context.Background(), config)
		g.compiled, err = g.runtime.CompileModule(context.Background(), module)
		return err
	}
	if cacheDir != "" {
		dir := filepath.Join(cacheDir, fmt.Sprintf("%x", sha256.Sum256(module)))
		cache, err := wazero.NewCompilationCacheWithDir(dir)
		if err == nil && attempt(config.WithCompilationCache(cache)) == nil {
			return nil
		}
		os.RemoveAll(dir)
	}
	return attempt(config)
}

func (g *guest) checkVersion() error {
	var others []string
	for name := range g.compiled.ExportedFunctions() {
		if number, ok := strings.CutPrefix(name, versionPrefix); ok && number == version {
			return nil
		} else if ok {
			others = append(others, number)
		}
	}
	if others == nil {
		return fmt.Errorf("it is not a Tenon op: it exports no %s%s to give its ABI version", versionPrefix, version)
	}
	return fmt.Errorf("it has ABI version %s, and this Tenon runs version %s: upgrade Tenon, or rebuild the op with this one's SDK", slices.Max(others), version)
}

func (g *guest) checkImports() error {
	if len(g.compiled.ImportedMemories()) > 0 {
		return errors.New("forbidden import of a memory: an op defines its own")
	}
	for _, f := range g.compiled.ImportedFunctions() {
		from, name, _ := f.Import()
		if module := g.runtime.Module(from); module == nil || module.ExportedFunctionDefinitions()[name] == nil {
			return fmt.Errorf("forbidden import %s.%s: an op may import only the functions of %s and %s", from, name, importModule, wasi_snapshot_preview1.ModuleName)
		}
	}
	return nil
}

func (g *guest) checkExports() error {
	i32 := []api.ValueType{api.ValueTypeI32}
	for _, name := range []string{describeExport, reserveExport, runExport} {
		var types []api.ValueType
		if name == reserveExport {
			types = i32
		}
		f := g.compiled.ExportedFunctions()[name]
		if f == nil || !slices.Equal(f.ParamTypes(), types) || !slices.Equal(f.ResultTypes(), types) {
			return fmt.Errorf("it exports no function %s of the ABI's type", name)
		}
	}
	memory := g.compiled.ExportedMemories()["memory"]
	if memory == nil {
		return errors.New(`it exports no "memory"`)
	}
	if initial := int(memory.Min()) * pageSize; initial > g.memory.limit {
		return fmt.Errorf("it starts with %s of memory, past its limit of %s", storage.FormatSize(initial), storage.FormatSize(g.memory.limit))
	}
	return nil
}
