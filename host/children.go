package host

// This is the one file that links the CPU device and the op sandbox into the host's executable.

import (
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/devices/cpu"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/ops"
	"github.com/tenon-runtime/tenon/plugins"
)

// roleVariable tells a child which part of the executable it is to be.
const roleVariable = "TENON_CHILD"

const sandboxRole = "sandbox"

// What the process started with. The packages that initialise before this one do so
// again in a child, and should find what they found here.
var (
	originalArgs   = slices.Clone(os.Args)
	originalEnv    = os.Environ()
	originalDir, _ = os.Getwd()
)

func init() {
	switch os.Getenv(roleVariable) {
	case "cpu":
		plugins.Serve(cpu.New)
	case sandboxRole:
		ops.Serve()
	}
}

func inChild() bool { return os.Getenv(roleVariable) != "" }

// ownExecutable starts this executable in a role.
func ownExecutable(role string) client.Launch {
	launch := client.Launch{
		Path: client.Self,
		Args: originalArgs,
		Env:  append(slices.Clip(originalEnv), roleVariable+"="+role),
	}
	if _, err := os.Stat(originalDir); err == nil {
		launch.Dir = originalDir
	}
	return launch
}
