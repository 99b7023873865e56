package storage

import "github.com/tenon-runtime/tenon/internal/machine"

// DefaultLimit is the size of a host's budget unless its config gives one.
func DefaultLimit() int {
	ram, _ := machine.Memory()
	return shareOf(ram)
}

// shareOf leaves room for what no budget counts: the processes themselves, Go's heap and
// the caller's inputs.
func shareOf(ram int) int { return max(ram-max(ram/5, 128<<20), ram/2) }

// machineBytes is the most that one block can ever hold. Linux maps far more than that,
// and then kills whoever touches it, so the refusal must be ours.
func machineBytes() int {
	ram, swap := machine.Memory()
	return ram + swap
}
