package main

import (
	"fmt"
	"regexp"
	"strconv"
)

var dotOfRegisters = regexp.MustCompile(`VPDPBUSD +Y(\d+), Y(\d+), Y(\d+)`)

// encodeVNNI writes each VPDPBUSD of 256-bit registers as the bytes of its VEX form. Go's
// assembler knows only the EVEX form, which needs AVX-512.
func encodeVNNI(assembly []byte) []byte {
	return dotOfRegisters.ReplaceAllFunc(assembly, func(text []byte) []byte {
		operands := dotOfRegisters.FindSubmatch(text)
		number := func(i int) int {
			n, _ := strconv.Atoi(string(operands[i]))
			return n
		}
		signed, unsigned, sum := number(1), number(2), number(3)
		// The prefix holds the registers' fourth bits and all of the second register, inverted.
		const escape, map0F38, wide66, opcode = 0xc4, 0x02, 0x05, 0x50
		prefix := escape | (0xe0^sum>>3<<7^signed>>3<<5|map0F38)<<8 | ((15-unsigned)<<3|wide66)<<16
		return fmt.Appendf(nil, "LONG $0x%08x; BYTE $0x%02x // {vex} %s", prefix|opcode<<24, 0xc0|sum&7<<3|signed&7, text)
	})
}
