package abi

import "time"

// Timing is when a node ran, counted from the start of its job. The zero Timing says
// that the node was not timed.
type Timing struct{ Start, End time.Duration }
