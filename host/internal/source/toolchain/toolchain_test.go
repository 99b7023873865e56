package toolchain_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(dir, name, content string) {
	path := filepath.Join(dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(content), 0o700))
}

func newOp(t *testing.T, language string) string {
	dir := filepath.Join(t.TempDir(), "my op")
	must(0, toolchain.New(dir, language))
	return dir
}

// onlyProgram leaves one shell script on PATH.
func onlyProgram(t *testing.T, name, script string) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	dir := t.TempDir()
	write(dir, name, "#!/bin/sh\n"+script)
	t.Setenv("PATH", dir)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestANewOpHasItsNameAndItsSDK(t *testing.T) {
	for language, files := range map[string]map[string]string{
		"go":   {"go.mod": "module op/my_op", "sdk/go.mod": "ops/sdk/go", "sdk/sandbox.go": "tenon_abi_1"},
		"rust": {"Cargo.toml": `name = "op-my_op"`, "sdk/src/sandbox.rs": "tenon_abi_1"},
		"c":    {"op.c": "The op my_op ", "sdk/tenon.h": "tenon_abi_1"},
	} {
		dir := newOp(t, language)
		for name, part := range files {
			if !strings.Contains(string(must(os.ReadFile(filepath.Join(dir, name)))), part) {
				t.Errorf("%s in %s lacks %q", name, language, part)
			}
		}
	}
}

func TestNewOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	write(dir, ".git/HEAD", "")
	must(0, toolchain.New(dir, "c"))
	write(dir, "op.c", "mine")
	wantError(t, toolchain.New(dir, "c"), "is not empty")
	wantError(t, toolchain.New(filepath.Join(dir, "op.c"), "c"), "op.c")
	wantError(t, toolchain.New(t.TempDir(), "zig"), `"zig"`)
	if content := string(must(os.ReadFile(filepath.Join(dir, "op.c")))); content != "mine" {
		t.Errorf("op.c became %q", content)
	}
}

func TestAMissingToolchainIsExplained(t *testing.T) {
	for language, c := range map[string]struct{ program, complaint, advice string }{
		"go":   {"go", "-buildmode=c-shared not supported on wasip1/wasm", "Go 1.24 or later"},
		"rust": {"cargo", "the wasm32-unknown-unknown target may not be installed", "rustup target add wasm32-unknown-unknown"},
		"c":    {"clang", "unable to execute command: Executable wasm-ld does not exist", "apt install clang lld"},
	} {
		t.Run(language, func(t *testing.T) {
			dir := newOp(t, language)
			t.Setenv("PATH", t.TempDir())
			_, err := toolchain.Build(t.Context(), dir)
			wantError(t, err, "needs "+c.program, c.advice)

			onlyProgram(t, c.program, "echo '"+c.complaint+"'; exit 1")
			_, err = toolchain.Build(t.Context(), dir)
			wantError(t, err, c.complaint, c.advice)

			onlyProgram(t, c.program, "echo 'line 3: no such name'; exit 1")
			_, err = toolchain.Build(t.Context(), dir)
			wantError(t, err, "line 3: no such name")
			if err != nil && strings.Contains(err.Error(), c.advice) {
				t.Errorf("a mistake in the source is put down to the toolchain: %v", err)
			}
		})
	}
}

func TestBuildingWhatIsNoOp(t *testing.T) {
	_, err := toolchain.Build(t.Context(), t.TempDir())
	wantError(t, err, "holds no op")
	onlyProgram(t, "cargo", "")
	_, err = toolchain.Build(t.Context(), newOp(t, "rust"))
	wantError(t, err, "made no module", "cdylib")
}

func TestTheCacheFollowsTheSource(t *testing.T) {
	// This compiler's module is the value of a variable, which the cache knows nothing of.
	onlyProgram(t, "clang", `while [ "$1" != -o ]; do shift; done; printf %s "$MODULE" > "$2"`)
	dir, cache := newOp(t, "c"), t.TempDir()
	expect := func(after string, rebuilt bool) {
		t.Helper()
		t.Setenv("MODULE", after)
		if module := string(must(toolchain.BuildCached(t.Context(), dir, cache, slog.Default()))); (module == after) != rebuilt {
			t.Errorf("after %s, got the module that was built after %s", after, module)
		}
	}
	expect("the start", true)
	expect("no change", false)
	for _, name := range []string{toolchain.Product, ".git/index", "target/debug/log"} {
		write(dir, name, "new")
		expect("writing "+name, false)
	}
	for _, name := range []string{"op.c", "sdk/tenon.h", "include/more.h"} {
		write(dir, name, "new")
		expect("writing "+name, true)
	}
	for _, entry := range must(os.ReadDir(cache)) {
		write(cache, entry.Name(), strings.Repeat("damaged", 10))
	}
	expect("damage", true)
	t.Setenv("PATH", t.TempDir())
	expect("losing the compiler", false)
}

func TestACacheThatCannotBeWrittenIsReported(t *testing.T) {
	onlyProgram(t, "clang", `while [ "$1" != -o ]; do shift; done; printf module > "$2"`)
	var log strings.Builder
	dir := newOp(t, "c")
	module := must(toolchain.BuildCached(t.Context(), dir, filepath.Join(dir, "op.c", "cache"), slog.New(slog.NewTextHandler(&log, nil))))
	if string(module) != "module" || !strings.Contains(log.String(), "cannot be cached") {
		t.Errorf("got the module %q and the log %q", module, log.String())
	}
}
