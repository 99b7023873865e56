package sandbox_test

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// module is an op to assemble byte by byte, from nothing but docs/op-abi.md. Its memory
// has "x" at 0, "y" at 1, "z" at 2, and the numbers 0 to 3 as 32-bit words from 16.
type module struct {
	signature  string
	version    string
	run, start []byte
	// foreign is the module and the name of one more import.
	foreign []string
	// pages is the size of its memory, and entries that of its table.
	pages, entries int
}

// Instructions.
const (
	unreachable, loop, ifTrue, end, branch, call, drop = 0x00, 0x03, 0x04, 0x0B, 0x0C, 0x10, 0x1A
	localGet, localSet, memoryGrow, noResult           = 0x20, 0x21, 0x40, 0x40
	i32Load, f32Load, f32Store, f32Add                 = 0x28, 0x2A, 0x38, 0x92
	i32LessSigned, i32Add, i32Shl, i32ShrUnsigned      = 0x48, 0x6A, 0x74, 0x76
)

// The imports, by index.
const declareImport, inputImport, outputImport = 0, 1, 2

func i32(n int) []byte {
	code := []byte{0x41}
	for ; n < -64 || n > 63; n >>= 7 {
		code = append(code, byte(n)|0x80)
	}
	return append(code, byte(n)&0x7F)
}

func join(parts ...[]byte) []byte { return slices.Concat(parts...) }
func sized(content []byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(content))), content...)
}
func text(s string) []byte        { return sized([]byte(s)) }
func list(items ...[]byte) []byte { return append([]byte{byte(len(items))}, join(items...)...) }

func section(id byte, items ...[]byte) []byte { return append([]byte{id}, sized(list(items...))...) }

// field loads a word of the record that is in local 0.
func field(offset byte) []byte { return []byte{localGet, 0, i32Load, 2, offset} }

var (
	getX    = join(i32(0), i32(1), []byte{call, inputImport, localSet, 0})
	forever = []byte{loop, noResult, branch, 0, end}
	// doubleFirst makes y like x, and sets its first element.
	doubleFirst = join(getX, i32(1), i32(1), i32(1), field(8), field(4), i32(0), []byte{call, outputImport, i32Load, 2, 16},
		field(16), []byte{f32Load, 2, 0}, field(16), []byte{f32Load, 2, 0, f32Add, f32Store, 2, 0})
)

// makeOutput makes the output whose name is at an address, of rank 1 and a size up to 3.
func makeOutput(name, dtype, size int) []byte {
	return join(i32(name), i32(1), i32(dtype), i32(16+4*size), i32(1), i32(0), []byte{call, outputImport})
}

// ifNegative doubles x, unless its first element is negative.
func ifNegative(fault ...[]byte) []byte {
	return join(getX, field(16), []byte{i32Load, 2, 0}, i32(0), []byte{i32LessSigned, ifTrue, noResult}, join(fault...), []byte{0x0F, end}, doubleFirst)
}

func (m module) file(t testing.TB) string {
	const signatureAt = 32
	signature := cmp.Or(m.signature, "input x float32[n]\noutput y float32[n]")
	functionType := func(params, results int) []byte {
		return join([]byte{0x60}, sized(slices.Repeat([]byte{0x7F}, params)), sized(slices.Repeat([]byte{0x7F}, results)))
	}
	imported := func(from, name string, typ byte) []byte { return join(text(from), text(name), []byte{0, typ}) }
	imports := [][]byte{imported("tenon", "declare", 2), imported("tenon", "input", 3), imported("tenon", "output", 4)}
	if m.foreign != nil {
		imports = append(imports, imported(m.foreign[0], m.foreign[1], 0))
	}
	first := byte(len(imports))
	exported := func(name string, index byte) []byte { return join(text(name), []byte{0, first + index}) }
	body := func(code ...[]byte) []byte { return sized(join([]byte{1, 1, 0x7F}, join(code...), []byte{end})) }
	data := join([]byte("xyz"), make([]byte, 13), []byte{0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, []byte(signature))
	wasm := join([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, functionType(0, 0), functionType(1, 1), functionType(2, 0), functionType(2, 1), functionType(6, 1)),
		section(2, imports...),
		section(3, []byte{0}, []byte{0}, []byte{1}, []byte{0}),
		section(4, binary.AppendUvarint([]byte{0x70, 0}, uint64(m.entries))),
		section(5, binary.AppendUvarint([]byte{0}, uint64(max(m.pages, 1)))),
		section(7, exported("tenon_abi_"+cmp.Or(m.version, "1"), 0), exported("tenon_describe", 1), exported("tenon_reserve", 2),
			exported("tenon_run", 3), join(text("memory"), []byte{2, 0})),
		[]byte{8, 1, first},
		section(10, body(m.start), body(i32(signatureAt), i32(len(signature)), []byte{call, declareImport}),
			body([]byte{localGet, 0}, i32(16), []byte{i32ShrUnsigned}, i32(1), []byte{i32Add, memoryGrow, 0}, i32(16), []byte{i32Shl}),
			body(m.run)),
		section(11, join([]byte{0}, i32(0), []byte{end}, sized(data))),
		[]byte{0}, sized(join(text("name"), section(1, join([]byte{first + 3}, text("the_body"))))),
	)
	return writeFile(t, "module.wasm", wasm)
}

func writeFile(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
