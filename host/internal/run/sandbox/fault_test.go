package sandbox_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
)

const second = host.Duration(time.Second)

func TestBadModulesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		op    host.OpConfig
		cause string
	}{
		"not wasm":       {host.OpConfig{Wasm: writeFile(t, "a.wasm", []byte("<html>"))}, `not a WebAssembly module: its 6 bytes start with "<html>"`},
		"empty":          {host.OpConfig{Wasm: writeFile(t, "a.wasm", nil)}, "not a WebAssembly module"},
		"cut short":      {host.OpConfig{Wasm: writeFile(t, "a.wasm", []byte("\x00asm\x01\x00\x00\x00\x01\x09"))}, "not a valid WebAssembly module"},
		"no op":          {host.OpConfig{Wasm: writeFile(t, "a.wasm", []byte("\x00asm\x01\x00\x00\x00"))}, "exports no tenon_abi_1"},
		"version":        {host.OpConfig{Wasm: module{version: "2"}.file(t)}, "ABI version 2, and this Tenon runs version 1"},
		"import":         {host.OpConfig{Wasm: module{foreign: []string{"env", "system"}}.file(t)}, "forbidden import env.system"},
		"unknown import": {host.OpConfig{Wasm: module{foreign: []string{"tenon", "exec"}}.file(t)}, "forbidden import tenon.exec"},
		"start loops":    {host.OpConfig{Wasm: module{start: forever}.file(t), Timeout: second / 5}, "its start-up took more than 200ms"},
		"start traps":    {host.OpConfig{Wasm: module{start: []byte{unreachable}}.file(t)}, "trap: unreachable"},
		"start peeks":    {host.OpConfig{Wasm: module{start: getX}.file(t)}, "outside tenon_run"},
		"starts large":   {host.OpConfig{Wasm: module{pages: 64}.file(t), Memory: 1 << 20}, "4 MiB of memory, past its limit of 1 MiB"},
		"large table":    {host.OpConfig{Wasm: module{entries: 1<<20 + 1}.file(t)}, "1048577 entries, past the limit of 1048576"},
		"signature":      {host.OpConfig{Wasm: module{signature: "output y float33"}.file(t)}, `"float33"`},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t, c.op)
			_, err := h.Load(t.Context(), "subject")
			wantError(t, err, "op subject: ", c.cause)
			if !errors.Is(err, host.ErrOpFailed) {
				t.Error("it is not an ErrOpFailed")
			}
			if left := h.Stats().Ops; len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestAFaultFailsOnlyItsOwnRun(t *testing.T) {
	const float32Type, int64Type, stringType = 1, 7, 8
	faulty := func(fault ...[]byte) host.OpConfig {
		return host.OpConfig{Wasm: module{run: ifNegative(fault...)}.file(t), Memory: 8 << 20}
	}
	looping, dropped := faulty(forever), []byte{drop}
	looping.Timeout = 5 * second // the healthy calls must meet it too, on a busy machine
	hoarding := kit(t)
	hoarding.Memory = 32 << 20
	for name, c := range map[string]struct {
		op    host.OpConfig
		do    string
		cause []string
	}{
		"trap":          {op: faulty([]byte{unreachable}), cause: []string{"trap: unreachable", "stack trace", "the_body"}},
		"out of bounds": {op: faulty(i32(-8), []byte{i32Load, 2, 0, drop}), cause: []string{"out of bounds memory access", "the_body"}},
		"recursion":     {op: faulty([]byte{call, 6}), cause: []string{"stack overflow"}},
		"loop":          {op: looping, cause: []string{"timeout: the call took more than 5s"}},
		"growth":        {op: faulty(i32(200), []byte{memoryGrow, 0, drop}), cause: []string{"past its limit of 8 MiB"}},
		"wild pointer":  {op: faulty(i32(-1), i32(4), []byte{call, inputImport, drop}), cause: []string{"outside its memory"}},
		"no output":     {op: faulty(), cause: []string{`without making the output "y"`}},
		"wrong shape":   {op: faulty(makeOutput(1, float32Type, 3), dropped), cause: []string{`"y" is declared float32[n] with n = 1, and is float32[3]`}},
		"wrong dtype":   {op: faulty(makeOutput(1, int64Type, 1), dropped), cause: []string{"and is int64[1]"}},
		"no dtype":      {op: faulty(makeOutput(1, 99, 1), dropped), cause: []string{"which no tensor can be"}},
		"wrong name":    {op: faulty(makeOutput(2, stringType, 1), dropped), cause: []string{`the output "z", which its signature does not declare`}},
		"output twice":  {op: faulty(makeOutput(1, float32Type, 1), dropped, makeOutput(1, float32Type, 1), dropped), cause: []string{"twice"}},
		"go fails":      {kit(t), "fail", []string{"x is negative"}},
		"go panics":     {kit(t), "panic", []string{"index out of range [1]", "main.explode"}},
		"go hoards":     {hoarding, "hoard", []string{"past its limit of 32 MiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t, c.op)
			var m *host.Model
			if c.do == "" {
				m = load(t, h)
			} else {
				m = load(t, h, "do", c.do)
			}
			bystander, stop := context.WithCancel(t.Context())
			var others sync.WaitGroup
			others.Go(func() {
				for ; bystander.Err() == nil; time.Sleep(time.Millisecond) {
					outputs, err := m.Run(t.Context(), x(4))
					want(t, outputs["y"], float32(8))
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
			_, err := m.Run(t.Context(), x(-1))
			stop()
			others.Wait()
			wantError(t, err, append(c.cause, "op subject: ")...)
			if !errors.Is(err, host.ErrOpFailed) {
				t.Error("it is not an ErrOpFailed")
			}
			want(t, run(t, m, x(3))["y"], float32(6))
			// A repeat would have lost a second process before the run after it.
			if restarts := stats(h).Restarts; restarts > 1 {
				t.Errorf("%d sandboxes were replaced", restarts)
			}
		})
	}
}

func TestTablesAreBounded(t *testing.T) {
	const refNull, funcRef, tablePrefix, tableGrow = 0xD0, 0x70, 0xFC, 15
	for entries, fits := range map[int]bool{1 << 10: true, 1<<20 + 1: false} {
		growOrTrap := join([]byte{refNull, funcRef}, i32(entries), []byte{tablePrefix, tableGrow, 0, ifTrue, noResult, unreachable, end})
		h := open(t, host.OpConfig{Wasm: module{start: growOrTrap}.file(t)})
		if _, err := h.Load(t.Context(), "subject"); (err == nil) != fits {
			t.Errorf("growing to %d entries gives the error %v", entries, err)
		}
	}
}

func TestMalformedStringsAreRefused(t *testing.T) {
	overrun := join(makeOutput(1, 8, 1), []byte{i32Load, 2, 16}, i32(5), []byte{0x36, 2, 0})
	m := load(t, open(t, host.OpConfig{Wasm: module{signature: "output y string[1]", run: overrun}.file(t)}))
	_, err := m.Run(t.Context(), nil)
	wantError(t, err, `its output "y" is malformed: string 0 runs from byte 0 to byte 5 of 0`)
}

func TestCancellingAndClosingStopAGuest(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: ifNegative(forever)}.file(t), Timeout: 600 * second})
	m := load(t, h)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := m.Run(ctx, x(-1)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	want(t, run(t, m, x(3))["y"], float32(6))

	failed := make(chan error)
	go func() {
		_, err := m.Run(t.Context(), x(-1))
		failed <- err
	}()
	eventually(t, func() bool { return stats(h).Sandboxes.Lent == 1 })
	h.Close()
	if err := <-failed; !errors.Is(err, host.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestAStartOutlastsCallersThatGiveUp(t *testing.T) {
	h := open(t, host.OpConfig{Wasm: module{run: ifNegative([]byte{unreachable})}.file(t), Sandboxes: 1})
	m := load(t, h)
	_, err := m.Run(t.Context(), x(-1))
	wantError(t, err, "trap")
	eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Millisecond) // no process starts so soon
		defer cancel()
		_, _ = m.Run(ctx, x(1))
		return stats(h).Restarts == 1
	})
	eventually(t, func() bool { return len(stats(h).PIDs) == 1 })
	started := stats(h).PIDs
	want(t, run(t, m, x(1))["y"], float32(2))
	if !slices.Equal(stats(h).PIDs, started) {
		t.Errorf("the process %v was not kept for the next call: %+v", started, stats(h))
	}
}

func TestASizeIsCheckedAgainstALaterInput(t *testing.T) {
	signature := "input z float32[2*n]\ninput x float32[n]\noutput y float32[n]"
	m := load(t, open(t, host.OpConfig{Wasm: module{signature: signature, run: doubleFirst}.file(t)}))
	inputs := x(3)
	inputs["z"] = vector[float32](1, 2)
	want(t, run(t, m, inputs)["y"], float32(6))
	inputs["z"] = vector[float32](1)
	_, err := m.Run(t.Context(), inputs)
	wantError(t, err, `"z" is declared float32[2*n] with 2*n = 2, and is float32[1]`)
}
