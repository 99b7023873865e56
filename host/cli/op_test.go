package cli

import (
	"os"
	"os/exec"
	"testing"
)

func TestOpNewBuildAndRun(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("GOPROXY", "off")
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	tenon(t, "op", "new", "double", "--lang", "go").prints("wrote double")
	tenon(t, "op", "build", "double").prints("op.wasm")
	tenon(t, "run", "double/op.wasm", "-i", "x=[1, -2.5]").prints("output y: float32[2]", "2 -5")
	tenon(t, "plan", "double/op.wasm", "-i", "x=[1]").prints("job double on sandbox", "copy in", "copy out")

	built := string(must(os.ReadFile("double/op.wasm")))
	write(t, "double/main.go", "package main\n\nvar _ = missing\n")
	tenon(t, "op", "build", "double").fails(exitFailure, "main.go:3", "undefined: missing")
	if string(must(os.ReadFile("double/op.wasm"))) != built {
		t.Error("a failed build changed the last module")
	}
}

func TestOpMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	tenon(t, "op").fails(exitUsage, "new, build")
	tenon(t, "op", "new", "a").fails(exitUsage, "--lang go|rust|c")
	tenon(t, "op", "new", "a", "--lang", "zig").fails(exitUsage, `"zig"`)
	tenon(t, "op", "build").fails(exitUsage)
	tenon(t, "op", "build", "absent").fails(exitFailure, "absent")
	tenon(t, "op", "new", "a", "--lang", "c").prints()
	tenon(t, "op", "new", "a", "--lang", "go").fails(exitFailure, "a is not empty")
	tenon(t, "op", "build", "a").fails(exitFailure, "needs clang", "apt install clang lld")
	write(t, "page.wasm", "<html>")
	tenon(t, "run", "page.wasm", "-i", "x=[1]").fails(exitFailure, "op page: it is not a WebAssembly module")
}
