package host_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
)

// Its caller may give the pages to another sequence as soon as it returns.
func TestACancelledRunThatStoresWaitsForItsDevice(t *testing.T) {
	t.Parallel()
	r := newFaultRig(t)
	m := loadGraph(t, r.host, attending(abi.Float32, 0), host.OnDevice("faulty"))
	in := pagedStep(t, newState(t, r.host, smallPages, 1), 2, &pagedSequence{})
	in["x"] = noise(1, 2, 4, 16)
	r.arm("run", "block")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := m.Run(ctx, in)
		done <- err
	}()
	eventually(t, "the device is stuck", r.sprung)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || r.stats().Streams.Lent != 0 {
		t.Errorf("got %v, with the streams %+v", err, r.stats().Streams)
	}
}
