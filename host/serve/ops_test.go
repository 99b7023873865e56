package serve_test

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tenon-runtime/tenon/host"
)

func TestAnOpsStackIsLoggedAndItsRefusalIsTheClientsMistake(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("this builds an op, so it needs Go and no -short")
	}
	t.Setenv("TENON_CACHE_DIR", t.TempDir())
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	doing := func(what string) host.PlanConfig {
		return host.PlanConfig{Jobs: []host.JobConfig{{Op: "kit", Attrs: map[string]any{"do": what}}}}
	}
	f := start(t, host.Config{
		Ops:    map[string]host.OpConfig{"kit": {Source: "../internal/run/sandbox/testdata/kit"}},
		Plans:  map[string]host.PlanConfig{"refuses": doing("fail"), "panics": doing("panic")},
		Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	negative := vectorJSON("FP32", 1, "[-1]")
	f.post("refuses", negative).is(400, "x is negative")
	sent := f.post("panics", negative).is(500, "index out of range").body
	_, err := f.infer(t.Context(), floatsRequest("panics", -1))
	wantStatus(t, err, codes.Internal, "index out of range")
	if sent += err.Error() + f.get("/").body; strings.Contains(sent, "main.explode") {
		t.Errorf("clients saw the stack in %s", sent)
	}
	if logged := string(must(os.ReadFile(log.Name()))); !strings.Contains(logged, "main.explode") {
		t.Errorf("the stack is not in the log:\n%s", logged)
	}
}
