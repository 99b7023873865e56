//go:build !linux

package machine

import "math"

func cgroupMemory() float64 { return math.Inf(1) }
func cgroupCPUs() float64   { return math.Inf(1) }
