package cli

import (
	"runtime"
	"testing"
)

func TestVersion(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "config.toml", "a broken config must not hide the version")
	tenon(t, "version").prints("device protocol  1\n", "op ABI           1\n", runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	tenon(t, "version", "extra").fails(exitUsage, "extra")
}
