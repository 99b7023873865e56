// Command gen compiles the kernels to PTX with NVRTC. devices/cuda/generate installs NVRTC and runs it.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/native"
)

type program uintptr

type nvrtc struct {
	Create  func(p *program, source, name string, headers int32, contents, names uintptr) error `symbol:"nvrtcCreateProgram"`
	Compile func(p program, count int32, options **byte) error                                  `symbol:"nvrtcCompileProgram"`
	LogSize func(p program, size *uintptr) error                                                `symbol:"nvrtcGetProgramLogSize"`
	Log     func(p program, text *byte) error                                                   `symbol:"nvrtcGetProgramLog"`
	PTXSize func(p program, size *uintptr) error                                                `symbol:"nvrtcGetPTXSize"`
	PTX     func(p program, text *byte) error                                                   `symbol:"nvrtcGetPTX"`
}

func main() {
	library := flag.String("nvrtc", "", "the path of libnvrtc")
	out := flag.String("out", ".", "the folder to write src/arguments.cuh and the PTX in")
	flag.Parse()
	if err := generate(*library, *out); err != nil {
		log.Fatal(err)
	}
}

func generate(library, out string) error {
	// NVRTC numbers calls with a counter that belongs to the thread, and puts it in the PTX.
	runtime.LockOSThread()
	var compiler nvrtc
	failure := func(symbol string, status int32) error { return fmt.Errorf("%s failed with status %d", symbol, status) }
	if err := native.Load(library, &compiler, failure); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(out, "src", "arguments.cuh"), []byte(kernels.Header()), 0o644); err != nil {
		return err
	}
	for _, module := range kernels.Modules {
		name := module.Name
		ptx, err := compiler.compile(name+".cu", module.Capability)
		if err != nil {
			return err
		}
		ptx = "// Code generated from src/" + name + ".cu by devices/cuda/generate. DO NOT EDIT.\n" + ptx
		if err := os.WriteFile(filepath.Join(out, name+".ptx"), []byte(ptx), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (c *nvrtc) compile(name string, capability int) (string, error) {
	var p program
	if err := c.Create(&p, fmt.Sprintf("#include %q\n", name), "module.cu", 0, 0, 0); err != nil {
		return "", err
	}
	var options []*byte
	for option := range strings.FieldsSeq(fmt.Sprintf("-std=c++17 -default-device -Isrc -arch=compute_%d", capability)) {
		options = append(options, &append([]byte(option), 0)[0])
	}
	compiled := c.Compile(p, int32(len(options)), &options[0])
	// Warnings are failures too.
	if messages, err := text(p, c.LogSize, c.Log); compiled != nil || err != nil || messages != "" {
		return "", fmt.Errorf("compiling %s:\n%s", name, messages)
	}
	return text(p, c.PTXSize, c.PTX)
}

func text(p program, measure func(program, *uintptr) error, read func(program, *byte) error) (string, error) {
	var size uintptr
	if err := measure(p, &size); err != nil {
		return "", err
	}
	buffer := make([]byte, size+1)
	err := read(p, &buffer[0])
	return string(bytes.TrimRight(buffer, "\x00")), err
}
