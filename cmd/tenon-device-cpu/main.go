// Command tenon-device-cpu is the CPU device as a plugin of its own, for programs
// that would rather not be started again as their own child.
package main

import (
	"github.com/tenon-runtime/tenon/devices/cpu"
	"github.com/tenon-runtime/tenon/plugins"
)

func main() { plugins.Serve(cpu.New) }
