package abi

// The primitives with which one job makes many trips of a loop.

func init() { define(Repeat{}, StoreRow{}) }

// Repeat ends a trip. It takes an Int64 count and a Bool condition, both of rank 0, and adds 1
// to the count. If the condition holds and the count is then below the node's one parameter,
// the device may go back to an earlier node, and carry on from there.
//
// Going back only saves time: the host reads the count, and submits the trips that remain.
type Repeat struct {
	// From is the index in the program of the trip's first node.
	From int `json:"from"`
}

// StoreRow takes dense rows [N, …], an Int64 index of rank 0, and x […] with any strides. It
// stores x in that row, and touches no other. An index that is negative or past the last row
// is a [DataError].
type StoreRow struct{}

func (Repeat) traits() Traits   { return Updates }
func (StoreRow) traits() Traits { return Strided | Updates }
