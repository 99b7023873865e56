// Command tenon-device-cuda is the plugin that runs models on an NVIDIA GPU. Put it on PATH, and
// name the device cuda. docs/cuda.md is the guide.
package main

import (
	"github.com/tenon-runtime/tenon/devices/cuda"
	"github.com/tenon-runtime/tenon/plugins"
)

func main() { plugins.Serve(cuda.New) }
