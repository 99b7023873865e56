//go:build !linux

package storage

import "math"

// machineBytes leaves it to the OS to refuse what it cannot back.
const machineBytes = math.MaxInt
