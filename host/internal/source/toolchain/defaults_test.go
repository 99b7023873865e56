package toolchain_test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// The literal is the same in Go, Rust and C.
const signatureWithDefaults = `"output y float32\n# attribute off int = 1\n attribute k int = -9007199254740993\n` +
	`attribute gain float=2.5e-1\r\nattribute on bool = true\nattribute required int\nattribute none ints = []\n` +
	`attribute taps floats = [1, -2]\nattribute names strings = [\"a = [1, 2]\\n\\\"\", \"é\\u6728\\ud83d\\ude00\"]"`

func TestUnitTestsSeeDefaultAttributes(t *testing.T) {
	for language, c := range map[string]struct{ command, file, source string }{
		"go": {"go test", "main.go", `package main
			import ("fmt"; op "github.com/tenon-runtime/tenon/ops/sdk/go")
			func init() { op.Register(SIGNATURE, double) }
			func double(c *op.Call) error {
				taps, shape := op.Input[float32](c, "taps")
				names, _ := op.Input[string](c, "names")
				none, _ := op.Input[int64](c, "none")
				_, off := c.Tensor("off")
				got := fmt.Sprint(op.Attribute[int64](c, "k"), op.Attribute[float32](c, "gain"), op.Attribute[bool](c, "on"), taps, shape, names, none, off)
				if got != "-9007199254740993 0.25 true [1 -2] [2] [a = [1, 2]\n\" é木😀] [] false" { return fmt.Errorf("got %s", got) }
				copy(op.Output[float32](c, "y", 2), []float32{2, -5})
				return nil
			}
			func main() {}`},
		"rust": {"cargo test --offline --lib", "src/lib.rs", `use tenon_op::{Call, Result};
			tenon_op::register!(SIGNATURE, run);
			fn run(_: &Call) -> Result { Ok(()) }
			#[test] fn defaults() -> Result {
				let mut c = Call::default();
				assert_eq!((c.attribute("k")?, c.attribute("gain")?, c.attribute("on")?), (-9007199254740993i64, 0.25f32, true));
				assert_eq!(c.input::<f32>("taps")?, (&[1.0, -2.0][..], &[2][..]));
				assert_eq!(c.tensor("names")?.strings()?, ["a = [1, 2]\n\"", "é木😀"]);
				assert!(c.tensor("none")?.shape() == [0] && c.tensor("off").is_err() && c.tensor("required").is_err());
				c.give("k", &[3i64], &[]);
				assert_eq!(c.attribute::<i64>("k")?, 3);
				Ok(())
			}`},
		"c": {"cc -Wall -Wextra -Werror -Isdk op_test.c -o op_test && ./op_test", "op.c", `#include "tenon.h"
			TENON_OP(SIGNATURE) {
				const tenon_tensor *k = tenon_input("k"), *taps = tenon_input("taps"), *names = tenon_input("names");
				assert(k && k->rank == 0 && k->i64[0] == -9007199254740993 && tenon_input("gain")->f32[0] == 0.25 && tenon_input("on")->flags[0]);
				assert(taps->rank == 1 && taps->count == 2 && taps->f32[1] == -2 && tenon_input("none")->count == 0);
				assert(names->count == 2 && tenon_string(names, 1).size == 9 && !memcmp(tenon_string(names, 0).bytes, "a = [1, 2]\n\"é木😀", 21));
				assert(!tenon_input("off") && !tenon_input("required"));
				tenon_give("y", TENON_FLOAT32, (float[]){2, -5}, (size_t[]){2}, 1);
			}`},
	} {
		t.Run(language, func(t *testing.T) {
			if _, err := exec.LookPath(strings.Fields(c.command)[0]); err != nil || runtime.GOOS == "windows" {
				t.Skip("it needs a shell, and", c.command)
			}
			command := exec.CommandContext(t.Context(), "sh", "-c", c.command)
			command.Dir = newOp(t, language)
			write(command.Dir, c.file, strings.Replace(c.source, "SIGNATURE", signatureWithDefaults, 1))
			if output, err := command.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
