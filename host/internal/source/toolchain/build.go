package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tenon-runtime/tenon/ops/sdk"
)

// Product is the name of a built op in its folder.
const Product = "op.wasm"

// NameOf is the base name of a file without its extension. A [Product] takes its folder's.
func NameOf(file string) string {
	if filepath.Base(file) == Product {
		if absolute, err := filepath.Abs(file); err == nil {
			return filepath.Base(filepath.Dir(absolute))
		}
	}
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

const rustTarget = "wasm32-unknown-unknown"

// compiler builds the ops of one language.
type compiler struct {
	// programs are its possible names, the best first.
	programs []string
	// arguments has it leave one .wasm file under a scratch folder.
	arguments func(scratch string, sources []string) []string
	env       []string
	// inputs lists the files that a build has read, beyond the compiler's own.
	inputs func(run runner, scratch string) ([]string, error)
	// install says how to get it, and incomplete is what it prints if a part is missing.
	install    string
	incomplete []string
}

var goCompiler = compiler{
	programs: []string{"go"},
	arguments: func(scratch string, _ []string) []string {
		return []string{"build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", filepath.Join(scratch, Product), "."}
	},
	env:        []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"},
	inputs:     goInputs,
	install:    "install Go 1.24 or later, from https://go.dev/dl/",
	incomplete: []string{"not supported on wasip1", "unsupported GOOS"},
}

var rustCompiler = compiler{
	programs: []string{"cargo"},
	arguments: func(scratch string, _ []string) []string {
		return []string{
			"build", "--quiet", "--release", "--target", rustTarget, "--target-dir", scratch,
			"--config", "target." + rustTarget + `.rustflags=["-Ctarget-feature=+simd128"]`,
		}
	},
	inputs:     rustInputs,
	install:    "install Rust 1.80 or later, from https://rustup.rs, and run `rustup target add " + rustTarget + "`",
	incomplete: []string{"target may not be installed", "rustup could not choose"},
}

var cCompiler = compiler{
	programs: []string{"clang", "clang-22", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17", "clang-16", "clang-15", "clang-14"},
	arguments: func(scratch string, sources []string) []string {
		// With the stack first, overflowing it traps.
		return append([]string{
			"--target=wasm32", "-O3", "-msimd128", "-mbulk-memory", "-mnontrapping-fptoint", "-ffreestanding", "-nostdlib", "-Wall",
			"-Wl,--no-entry,--stack-first,-z,stack-size=1048576", "-Isdk", "-I" + scratch, "-o", filepath.Join(scratch, Product),
		}, sources...)
	},
	inputs:     cInputs,
	install:    "install LLVM's clang and lld, as with `apt install clang lld` or `brew install llvm lld`, and put them first on PATH",
	incomplete: []string{"unable to execute command", "No available targets", "invalid linker name"},
}

// Build compiles the op in a folder, and returns the module.
func Build(ctx context.Context, dir string) ([]byte, error) {
	module, _, err := build(ctx, dir)
	return module, err
}

// runner runs an op's compiler in the op's folder, and returns what it prints.
type runner func(arguments ...string) (string, error)

// build also returns the files outside the folder that the module was made from.
func build(ctx context.Context, dir string) (module []byte, outside []string, err error) {
	c, sources, err := compilerFor(dir)
	if err != nil {
		return nil, nil, err
	}
	found := slices.IndexFunc(c.programs, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if found < 0 {
		return nil, nil, fmt.Errorf("building %s needs %s, which is not on PATH: %s", dir, c.programs[0], c.install)
	}
	scratch, err := os.MkdirTemp("", "tenon-op-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	if err := unpack(sdk.Files, "c", scratch); err != nil { // for an op that has no copy of the header
		return nil, nil, err
	}
	run := func(arguments ...string) (string, error) {
		command := exec.CommandContext(ctx, c.programs[found], arguments...)
		command.Dir, command.WaitDelay = dir, time.Second
		command.Env = slices.Concat(command.Environ(), c.env, headerLogEnv(scratch))
		output, err := command.CombinedOutput()
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		} else if err != nil {
			return "", fmt.Errorf("building %s with %s: %w\n%s", dir, c.programs[found], err, c.explain(string(output)))
		}
		return string(output), nil
	}
	if _, err := run(c.arguments(scratch, sources)...); err != nil {
		return nil, nil, err
	}
	if module, err = readProduct(dir, scratch); err != nil {
		return nil, nil, err
	}
	inputs, err := c.inputs(run, scratch)
	return module, outsideOf(inputs, dir, scratch), err
}

func compilerFor(dir string) (*compiler, []string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	var cSources []string
	hasGo := false
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "Cargo.toml":
			return &rustCompiler, nil, nil
		case hidden(name):
		case strings.HasSuffix(name, ".c") && !strings.HasSuffix(name, "_test.c"):
			cSources = append(cSources, "./"+name) // so that no name is taken for a flag
		case strings.HasSuffix(name, ".go"):
			hasGo = true
		}
	}
	switch {
	case cSources != nil:
		return &cCompiler, cSources, nil
	case hasGo:
		return &goCompiler, nil, nil
	}
	return nil, nil, fmt.Errorf("%s holds no op: expected .go files, a Cargo.toml or .c files, as `tenon op new` writes", dir)
}

func (c *compiler) explain(output string) string {
	if slices.ContainsFunc(c.incomplete, func(sign string) bool { return strings.Contains(output, sign) }) {
		output += "The toolchain cannot make WebAssembly: " + c.install
	}
	return strings.TrimSpace(output)
}

func readProduct(dir, scratch string) ([]byte, error) {
	for _, folder := range []string{scratch, filepath.Join(scratch, rustTarget, "release")} {
		entries, _ := os.ReadDir(folder) // only Cargo makes the second
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".wasm" {
				return os.ReadFile(filepath.Join(folder, entry.Name()))
			}
		}
	}
	return nil, fmt.Errorf(`building %s made no module: a crate needs crate-type = ["cdylib"]`, dir)
}
