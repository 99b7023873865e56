package abi

import (
	"maps"
	"slices"
)

// PrimitiveNames returns the name of every primitive, in order.
func PrimitiveNames() []string { return slices.Sorted(maps.Keys(primitives)) }
