package host

// This is the one file that links devices into the host's executable.

import (
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/devices/cpu"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/plugins"
)

// roleVariable tells a child which part of the executable it is to be.
const roleVariable = "TENON_CHILD"

// What the process started with. The packages that initialise before this one do so
// again in a child, and should find what they found here.
var (
	originalArgs   = slices.Clone(os.Args)
	originalEnv    = os.Environ()
	originalDir, _ = os.Getwd()
)

func init() {
	if os.Getenv(roleVariable) == "cpu" {
		plugins.Serve(cpu.New)
	}
}

func inChild() bool { return os.Getenv(roleVariable) != "" }

// ownExecutable starts this executable in a role.
func ownExecutable(role string) client.Launch {
	launch := client.Launch{
		// This is the running image even after the file is replaced or deleted.
		Path: "/proc/self/exe",
		Args: originalArgs,
		Env:  append(slices.Clip(originalEnv), roleVariable+"="+role),
	}
	if _, err := os.Stat(originalDir); err == nil {
		launch.Dir = originalDir
	}
	return launch
}
