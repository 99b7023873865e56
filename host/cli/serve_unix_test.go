//go:build unix

package cli

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSIGHUPReloads(t *testing.T) {
	inWorkshop(t)
	write(t, "config.toml", "[models.old]\npath = 'add.onnx'")
	s := startServer(t, "--http", "0", "--grpc", "off")
	for _, step := range []struct{ config, logged string }{
		{"[models.new]\npath = 'int8.onnx'", "msg=reloaded"},
		{"[models", `msg="cannot reload"`},
	} {
		write(t, "config.toml", step.config)
		must(0, syscall.Kill(os.Getpid(), syscall.SIGHUP))
		s.await(step.logged)
		if body := s.echo("new") + s.echo("old"); !strings.Contains(body, `"data":[-7]`) || !strings.Contains(body, "it was removed") {
			t.Errorf("after %q, got %s", step.config, body)
		}
	}
}
