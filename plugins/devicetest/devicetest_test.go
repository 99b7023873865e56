package devicetest

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/plugins"
)

func TestMain(m *testing.M) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) != "" {
		plugins.Serve(func(s plugins.Settings) (plugins.Device, error) {
			return &brokenDevice{primitive: os.Args[1], flaw: s.Options["flaw"]}, nil
		})
	}
	os.Exit(m.Run())
}

func TestEveryPrimitiveHasExamples(t *testing.T) {
	for _, name := range abi.PrimitiveNames() {
		if len(recipes(name)) == 0 {
			t.Errorf("%s has no example: add some to a family in examples_*.go", name)
		}
	}
}

func TestEveryFloatHasATolerance(t *testing.T) {
	for dtype := range abi.DType(255) {
		if dtype.IsFloat() != (tolerances[dtype] > 0) {
			t.Errorf("%v has the tolerance %g", dtype, tolerances[dtype])
		}
	}
}

func TestTheKitFindsEachFlaw(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ primitive, flaw, check, want string }{
		{"MatMul", "has none", "", ""},
		{"Nothing", "claims nothing", "claims", "claims no primitive"},
		{"MatMul", "is imprecise", "MatMul", "within 0.0001"},
		{"MatMul", "ignores strides", "MatMul", "strided: element"},
		{"MatMul", "drops epilogues", "MatMul", "bias: element"},
		{"MatMul", "overruns", "MatMul", "should be NaN"},
		{"MatMul", "writes to an input", "MatMul", "wrote to input 0"},
		{"Unary", "clears its output first", "Unary", "in place: element"},
		{"Unary", "has a tanh that overflows", "Unary", "is NaN, and should be 1"},
		{"Conv", "spreads NaN", "Conv", "is NaN, and should be"},
		{"Softmax", "crashes on nothing", "Softmax", "divide by zero"},
		{"Softmax", "loses its daemon", "Softmax", "start the daemon"},
		{"Softmax", "hangs", "Softmax", "a job made no progress"},
		{"Softmax", "starts a job early", "order", "did not see what the one before it wrote"},
		{"StoreRow", "counts trips that it skips", "loops", "after 6 trips: element"},
		{"MatMul", "forgets its arena", "arenas", "did not last"},
		{"MatMul", "shares one arena", "arenas", "did not last"},
		{"Gather", "hides errors", "errors", "reported no error"},
		{"Softmax", "ignores cancellation", "cancellation", "ran to its end"},
		{"Softmax", "keeps constants", "leaks", "the process grew"},
		{"Softmax", "keeps descriptors", "leaks", "the process grew"},
	} {
		t.Run(c.flaw, func(t *testing.T) {
			t.Parallel()
			if c.check == "leaks" && runtime.GOOS != "linux" {
				t.Skip("the leak check needs Linux's /proc")
			}
			checks := allChecks()
			if c.check != "" { // the others would only take time
				checks = slices.DeleteFunc(checks, func(k check) bool { return k.name != c.primitive && k.name != c.check })
			}
			err := runChecks(t.Context(), Plugin{Path: self, Args: []string{c.primitive}, Options: map[string]string{"flaw": c.flaw}}, checks, nil)
			if (err == nil) != (c.check == "") || err != nil && (!strings.HasPrefix(err.Error(), c.check+": ") || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want a failure of the check %q with %q", err, c.check, c.want)
			}
		})
	}
}
