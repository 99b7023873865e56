package toolchain_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
)

func TestTheCacheFollowsFilesOutsideTheFolder(t *testing.T) {
	for language, c := range map[string]struct{ main, source, shared, text string }{
		"go": {"main.go", `package main; import ("shared"; op "github.com/tenon-runtime/tenon/ops/sdk/go")
			func init() { op.Register(shared.Text, nil) }; func main() {}`, "../shared/text.go", `package shared; const Text = "TEXT"`},
		"rust": {"src/lib.rs", `tenon_op::register!(include_str!("../../shared/a text"), run);
			fn run(_: &tenon_op::Call) -> tenon_op::Result { Ok(()) }`, "../shared/a text", "TEXT"},
		"c": {"op.c", "#include \"tenon.h\"\n#include \"../shared/text.h\"\nTENON_OP(SIGNATURE) {}", "../shared/text.h", `#define SIGNATURE "TEXT"`},
	} {
		t.Run(language, func(t *testing.T) {
			dir, cache := newOp(t, language), t.TempDir()
			write(dir, c.main, c.source)
			if language == "go" {
				const sdk = "github.com/tenon-runtime/tenon/ops/sdk/go"
				write(dir, "../shared/go.mod", "module shared")
				write(dir, "go.mod", "module op\ngo 1.24\nrequire (\nshared v0.0.0\n"+sdk+" v0.0.0\n)\nreplace shared => ../shared\nreplace "+sdk+" => ./sdk")
			}
			for i, text := range []string{"the first text", "the second text", "the second text"} {
				write(dir, c.shared, strings.Replace(c.text, "TEXT", text, 1))
				if i == 2 {
					t.Setenv("PATH", t.TempDir()) // Nothing has changed, so the cache answers.
				}
				module, err := toolchain.BuildCached(t.Context(), dir, cache, slog.Default())
				if i == 0 && err != nil && strings.Contains(err.Error(), ": install ") {
					t.Skip(err)
				} else if !bytes.Contains(module, []byte(text)) {
					t.Fatalf("the module lacks %q: %v", text, err)
				}
			}
		})
	}
}
