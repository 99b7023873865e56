package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

func TestWrongUsage(t *testing.T) {
	inWorkshop(t)
	for line, want := range map[string]string{
		"":                          "expected a command",
		"rnu":                       "Did you mean",
		"run":                       "expected a TARGET",
		"run a b":                   `"b" too: each input needs -i`,
		"run add.onnx --nope":       "unknown flag",
		"run add.onnx -o y.pdf":     "-o FILE.npz",
		"run add.onnx --threads -1": "--threads",
		"run add.onnx --option x":   "KEY=VALUE",
		"bench add.onnx --runs 0":   "--runs",
		"check":                     "at least 1",
		"check . --rtol NaN":        "--rtol",
	} {
		if r := tenon(t, strings.Fields(line)...).fails(exitUsage, want, "--help"); r.stdout != "" {
			t.Errorf("tenon %s printed %q", line, r.stdout)
		}
	}
	tenon(t, "--help").prints("  run ", "  inspect ", "  plan ", "  bench ", "  check ")
}

func TestConfigFile(t *testing.T) {
	inWorkshop(t)
	tenon(t, "inspect", "add.onnx", "-c", "none.toml").fails(exitFailure, "none.toml")
	write(t, "sub/c.toml", "default = 'sum'\n[models.sum]\npath = '../add.onnx'\nsample = { a = [1], b = [2.5] }")
	tenon(t, "run", "-c", "sub/c.toml").prints("input  b: float32[1]\n  values   2.5\n", "values   3.5")
	write(t, "config.toml", "defalts = 'sum'")
	tenon(t, "inspect", "add.onnx").fails(exitFailure, "config.toml:1", `"default"`)
}

func TestInspect(t *testing.T) {
	inWorkshop(t)
	tenon(t, "inspect", "add.onnx").prints("  b  float32[?]\n", "  y  float32[?]\n", "  Add  1\n", "unsupported\n  none\n")
	write(t, "odd.onnx", oneNode("Odd\x1b[2J", typeOf(abi.Float32, 1), "x\n\u202e"))
	listed := tenon(t, "inspect", "odd.onnx").prints(`x\n\u202e`, `Odd\x1b[2J  1`)
	if _, unsupported, _ := strings.Cut(listed.stdout, "\nunsupported\n"); !strings.Contains(unsupported, "Odd") {
		t.Errorf("Odd is not listed as unsupported:\n%s", listed.stdout)
	}
	if refused := tenon(t, "run", "odd.onnx").fails(exitFailure, "Odd"); strings.Contains(listed.stdout+refused.stderr, "\x1b") {
		t.Error("an escape character was printed")
	}
}

func TestDownloadShowsProgress(t *testing.T) {
	model := string(oneNode("Identity", typeOf(abi.Float32, 1), "x"))
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(model))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(model))
	}))
	defer hub.Close()
	for name, value := range map[string]string{
		"HF_ENDPOINT": hub.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	if r := tenon(t, "run", "hf://org/repo/small.onnx", "-i", "x=7").prints("values   7"); r.stderr != "" {
		t.Errorf("a small file showed %q", r.stderr)
	}
	model += "\x32\x80\x80\x40" + strings.Repeat(" ", 1<<20) // a doc_string of 1 MiB
	tenon(t, "run", "hf://org/repo/m.onnx", "-i", "x=7").prints("values   7").fails(exitSuccess, "downloading m.onnx: 1 MiB of 1 MiB\n")
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	var stderr strings.Builder
	status := Main(ctx, []string{"bench", "-c", shippedConfig, "--runs", "2000000000"}, io.Discard, &stderr)
	if status != exitFailure || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("got status %d and %q", status, stderr.String())
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostResultFails(t *testing.T) {
	if status := Main(t.Context(), []string{"run", "-c", shippedConfig}, fullDisk{}, io.Discard); status != exitFailure {
		t.Errorf("got status %d", status)
	}
}
