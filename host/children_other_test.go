//go:build !linux || tenon_portable

package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/host"
)

func TestAChangedExecutableIsRefused(t *testing.T) {
	const inCopy = "TENON_TEST_IN_COPY"
	self := must(os.Executable())
	image := must(os.ReadFile(self))
	if os.Getenv(inCopy) == "" {
		cmd := exec.CommandContext(t.Context(), filepath.Join(t.TempDir(), "copy.exe"), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inCopy+"=1")
		must(0, os.WriteFile(cmd.Path, image, 0o700))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	must(0, os.Rename(self, self+".old"))
	wantError(t, openHost(t, host.Config{}).StartDevice(t.Context(), "cpu"), "reading this program's executable")

	image[1000]++
	must(0, os.WriteFile(self, image, 0o700))
	wantError(t, openHost(t, host.Config{}).StartDevice(t.Context(), "cpu"), "has changed since this program started")

	image[1000]-- // the same build, installed again
	must(0, os.WriteFile(self, image, 0o700))
	must(0, openHost(t, host.Config{}).StartDevice(t.Context(), "cpu"))
}
