package sandbox_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestAnOpSeesOnlyItsOwnTensors(t *testing.T) {
	const secret, passed = 1234.567, 7654.321
	const secretText = "a-secret-of-an-earlier-call"
	config := kit(t)
	config.Sandboxes = 1
	h := open(t, config)
	earlier, dump := load(t, h, "do", "words"), load(t, h, "do", "dump")
	pattern := func(element float32) string { return string(abi.Bytes(repeated(element, 2))) }
	for _, count := range []int{100, large} {
		// Secrets lie in earlier calls, in live neighbours, and in freed pages of the pool.
		for _, size := range []int{4 * count, 50, count + 9} {
			inputs := x(repeated(secret, size)...)
			inputs["text"] = vector(secretText)
			run(t, earlier, inputs).Release()
			inputs.Release()
		}
		before := vector(repeated(secret, 50)...)
		inputs := x(repeated(passed, count)...)
		after := vector(repeated(secret, 50)...)
		outputs := run(t, dump, inputs)
		want(t, outputs["y"], repeated(2*float32(passed), count)...)
		memory := must(tensor.Read[string](outputs["notes"]))[0]
		if !strings.Contains(memory, pattern(passed)) {
			t.Error("the dump lacks even the op's own input")
		}
		for what, bytes := range map[string]string{"an input": pattern(secret), "an output": pattern(2 * float32(secret)), "a string": secretText} {
			if at := strings.Index(memory, bytes); at >= 0 {
				t.Errorf("with %d elements, %s of another call is at %d", count, what, at)
			}
		}
		tensor.Sequence{before, after, inputs["x"], outputs["y"], outputs["notes"]}.Release()
	}
}

func TestASliceShowsNoOtherRows(t *testing.T) {
	plan := host.PlanConfig{Jobs: []host.JobConfig{{Op: "subject", Attrs: map[string]any{"do": "dump"}}}, Outputs: []string{"y"}, MicroBatch: 1}
	m := must(open(t, kit(t)).LoadPlan(t.Context(), plan))
	rows := []float32{1234.567, 7654.321}
	steps := must(m.Plan(t.Context(), tensor.Map{"x": must(tensor.From(append(repeated(rows[0], large), repeated(rows[1], large)...), 2, large))})).Jobs[0].Steps
	if steps[0].Op != "copy in" {
		t.Errorf("a row that shares a page with the next is not copied: %v", steps)
	}
}

func TestAnOpCannotChangeItsInput(t *testing.T) {
	h := open(t, kit(t))
	m := load(t, h, "do", "write")
	for _, count := range []int{1, large, 1} {
		inputs := x(repeated(1, count)...)
		_, err := m.Run(t.Context(), inputs)
		if count == large && runtime.GOOS == "linux" && err != nil {
			wantError(t, err, "op subject: ", "inputs are read-only")
			if !errors.Is(err, host.ErrOpFailed) || stats(h).Restarts > 0 {
				t.Errorf("it was not put down to the op, or was repeated: %+v", stats(h))
			}
		} else if err != nil {
			t.Error(err)
		}
		want(t, inputs["x"], repeated(1, count)...)
	}
}

func TestAnOpReachesOnlyItsFiles(t *testing.T) {
	config := kit(t)
	config.Files = map[string]string{"granted": writeFile(t, "file", []byte("content"))}
	h := open(t, config)
	want(t, run(t, load(t, h, "do", "file"), x(1))["notes"], "content")
	want(t, run(t, load(t, h, "do", "escape"), x(1))["notes"], "true true true [] []")
	_, err := load(t, h, "do", "other file").Run(t.Context(), x(1))
	wantError(t, err, `it asked for the file "other", and its files in the config are ["granted"]`)
}

func TestEachInstanceHasTheDateAndRandomBytesOfItsOwn(t *testing.T) {
	stamp := func() []string {
		return must(tensor.Read[string](run(t, load(t, open(t, kit(t)), "do", "stamp"), x(1))["notes"]))
	}
	first, second := stamp(), stamp()
	if first[0] == second[0] || time.Since(must(time.Parse(time.RFC3339, first[1]))).Abs() > time.Hour {
		t.Errorf("two instances gave %q and %q", first, second)
	}
}

func TestAnOpCannotSetTheSpareBitsOfAPackedOutput(t *testing.T) {
	const i32Store = 0x36
	allOnes := join(makeOutput(1, int(abi.Uint4), 3), []byte{i32Load, 2, 16}, i32(-1), []byte{i32Store, 2, 0})
	for _, size := range []string{"3", "?"} {
		file := module{signature: "input x float32\noutput y uint4[" + size + "]", run: allOnes}.file(t)
		must(0, run(t, load(t, open(t, host.OpConfig{Wasm: file})), x()).Tensor("y").ViewBytes(func(got []byte) error {
			if string(got) != "\xFF\x0F" {
				t.Errorf("uint4[%s] has the bytes %x", size, got)
			}
			return nil
		}))
	}
}
