// Command kit is an op that scales x into y, and first does whatever its attribute "do" says.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
	"unsafe"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func init() {
	op.Register(`
		input x float32[...]
		optional input text string[n]
		output y float32[...]
		output notes string[?]
		independent ...
		attribute do string = ""
		attribute scale float = 2
		attribute list ints = []`, run)
}

var kept [][]byte

func run(c *op.Call) error {
	x, shape := op.Input[float32](c, "x")
	var notes []string
	switch op.Attribute[string](c, "do") {
	case "words":
		texts, _ := op.Input[string](c, "text")
		for _, text := range texts {
			notes = append(notes, strings.Split(text, " ")...)
		}
	case "list":
		list, _ := op.Input[int64](c, "list")
		notes = append(notes, fmt.Sprint(list))
	case "file":
		notes = append(notes, string(c.File("granted")))
	case "other file":
		c.File("other")
	case "escape":
		_, absolute := os.ReadFile("/etc/hostname")
		_, relative := os.ReadDir(".")
		_, _, socket := syscall.Accept(3)
		notes = append(notes, fmt.Sprint(absolute != nil, relative != nil, socket != nil, os.Environ(), os.Args))
	case "stamp":
		notes = append(notes, rand.Text(), time.Now().Format(time.RFC3339))
	case "dump":
		notes = append(notes, unsafe.String((*byte)(unsafe.Add(nil, 1)), pages()<<16-1))
	case "log":
		c.Logf("logged %d", len(x))
		fmt.Println("printed")
	case "wait":
		c.Logf("waiting")
		time.Sleep(time.Duration(x[0]) * time.Millisecond)
	case "fail":
		if x[0] < 0 {
			return errors.New("x is negative")
		}
	case "panic":
		if x[0] < 0 {
			explode(x)
		}
	case "write":
		x[0] = 99
	case "hoard":
		for x[0] < 0 {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "litter":
		for range 200 {
			kept = [][]byte{make([]byte, 1<<20)}
		}
	}
	y, scale := op.Output[float32](c, "y", shape...), op.Attribute[float32](c, "scale")
	for i := range x {
		y[i] += scale * x[i] // so that an output that did not start as zeros shows
	}
	copy(op.Output[string](c, "notes", len(notes)), notes)
	return nil
}

//go:noinline
func explode(x []float32) { x[len(x)]++ }

// pages is the size of the module's memory.
func pages() int

func main() {}
