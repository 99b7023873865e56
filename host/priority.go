package host

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
)

// Priority orders the runs that want the same device. A run of higher priority
// gets a stream first, and on the CPU overtakes work that has already begun. In
// TOML it is "low", "normal" or "high".
type Priority int

// The priorities.
const (
	Low    = Priority(abi.Low)
	Normal = Priority(abi.Normal)
	High   = Priority(abi.High)
)

func (p Priority) String() string {
	switch p {
	case Low:
		return "low"
	case Normal:
		return "normal"
	case High:
		return "high"
	}
	return fmt.Sprintf("Priority(%d)", int(p))
}

// UnmarshalText reads the name of a priority.
func (p *Priority) UnmarshalText(text []byte) error {
	for _, candidate := range []Priority{Low, Normal, High} {
		if string(text) == candidate.String() {
			*p = candidate
			return nil
		}
	}
	return fmt.Errorf(`expected the priority "low", "normal" or "high", got %q`, text)
}

func (p Priority) check() error {
	if p < Low || p > High {
		return fmt.Errorf("expected the priority Low, Normal or High, got %d", int(p))
	}
	return nil
}
