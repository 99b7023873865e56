package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// register is a value that is given a number once its routine is complete.
type register struct {
	isVector    bool
	number      int
	first, last int // the instructions between which it is live
}

// instruction is a line of assembly, written from its operands with each register
// replaced by its number.
type instruction struct {
	operands []any
	write    func(operands []any) string
}

// assembler gathers the instructions of one arm64 routine, and allocates its registers.
type assembler struct {
	code      []instruction
	registers []*register // in order of first use
	labels    int
}

func (a *assembler) append(i instruction) {
	for _, operand := range i.operands {
		if r, ok := operand.(*register); ok {
			if !slices.Contains(a.registers, r) {
				a.registers, r.first = append(a.registers, r), len(a.code)
			}
			r.last = len(a.code)
		}
	}
	a.code = append(a.code, i)
}

// emit adds a line, in whose pattern %d stands for a register's number.
func (a *assembler) emit(pattern string, operands ...any) {
	a.append(instruction{operands, func(numbered []any) string { return fmt.Sprintf(pattern, numbered...) }})
}

// word and vector emit a line whose last operand is a new register.
func (a *assembler) word(pattern string, operands ...any) *register {
	r := new(register)
	a.emit(pattern, append(operands, r)...)
	return r
}

func (a *assembler) vector(pattern string, operands ...any) *register {
	r := a.word(pattern, operands...)
	r.isVector = true
	return r
}

func (a *assembler) copy(r *register) *register { return a.word("MOVD R%d, R%d", r) }

// move adds to a word another, or a number.
func (a *assembler) move(r *register, distance any) {
	if _, ok := distance.(int); ok {
		a.emit("ADD $%d, R%d", distance, r)
	} else {
		a.emit("ADD R%d, R%d", distance, r)
	}
}

func (a *assembler) sum(x, y *register) *register { return a.word("ADD R%d, R%d, R%d", x, y) }

func (a *assembler) label(name string) string {
	a.labels++
	return fmt.Sprintf("%s%d", name, a.labels)
}

// loop writes body, which ends with a branch to top.
func (a *assembler) loop(body func(top string)) {
	top, start := a.label("loop"), len(a.code)
	a.emit("%s:", top)
	body(top)
	for _, r := range a.registers {
		if r.first < start && r.last > start { // the next turn reads it too
			r.last = len(a.code)
		}
	}
}

// repeat runs body as many times as counter says, which is at least once.
func (a *assembler) repeat(counter *register, body func()) {
	a.loop(func(top string) {
		body()
		a.emit("SUBS $1, R%d", counter)
		a.emit("BNE %s", top)
	})
}

// consume runs body, and takes size from left, for as long as there is that much.
func (a *assembler) consume(left *register, size int, body func()) {
	end := a.label("end")
	a.emit("SUBS $%d, R%d", size, left)
	a.emit("BLT %s", end)
	a.loop(func(top string) {
		body()
		a.emit("SUBS $%d, R%d", size, left)
		a.emit("BGE %s", top)
	})
	a.emit("%s:", end)
	a.move(left, size)
}

// nonzero runs body unless r is zero.
func (a *assembler) nonzero(r *register, body func()) {
	skip := a.label("skip")
	a.emit("CBZ R%d, %s", r, skip)
	body()
	a.emit("%s:", skip)
}

// either chooses by whether r is zero.
func (a *assembler) either(r *register, zero, nonzero func()) {
	end := a.label("end")
	a.nonzero(r, func() {
		nonzero()
		a.emit("B %s", end)
	})
	zero()
	a.emit("%s:", end)
}

// allocate gives each register the lowest number that is free while it lives.
func (a *assembler) allocate() {
	// R18 is the platform's, and those from R27 on are the assembler's and Go's.
	reserved := func(r *register) bool { return !r.isVector && (r.number == 18 || r.number >= 27) }
	for i, r := range a.registers {
		clashes := func(earlier *register) bool {
			return earlier.isVector == r.isVector && earlier.number == r.number && earlier.last >= r.first
		}
		for reserved(r) || slices.ContainsFunc(a.registers[:i], clashes) {
			r.number++
			if r.number == 32 {
				panic("a routine needs more registers than arm64 has")
			}
		}
	}
}

func (a *assembler) print(w io.Writer) {
	a.allocate()
	for _, i := range a.code {
		numbered := slices.Clone(i.operands)
		for k, operand := range numbered {
			if r, ok := operand.(*register); ok {
				numbered[k] = r.number
			}
		}
		line := i.write(numbered)
		if !strings.HasSuffix(line, ":") {
			line = "\t" + line
		}
		fmt.Fprintln(w, line)
	}
}
