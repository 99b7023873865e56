package main

import "fmt"

// This file has what the quantised products of amd64 and arm64 share.

// codeLayout is simd.CodeLayout, whose comment describes a panel.
type codeLayout struct {
	suffix             string
	width, group       int
	multiples, offsets bool
}

var codeLayouts = []codeLayout{
	{"Q40", 4, 32, false, false}, {"Q41", 4, 32, false, true}, {"Q50", 5, 32, false, false}, {"Q51", 5, 32, false, true},
	{"Q80", 8, 32, false, false},
	{"Q2K", 2, 16, true, true}, {"Q3K", 3, 16, true, false}, {"Q4K", 4, 32, true, true}, {"Q5K", 5, 32, true, true}, {"Q6K", 6, 16, true, false},
}

const (
	// codeList is the bytes in a list of one byte for each column of a panel.
	codeList = 16
	// A step multiplies 4 codes of each column, and a run has 8 steps.
	stepCodes, runSteps = 4, 8
	blockRuns           = 8

	// Rounding takes a run's greatest magnitude, or leastMagnitude, to greatestCode.
	greatestCode, leastMagnitude = 126, 0x1p-100
	roundParameters              = "dst *Rounded, x *float32, runs int, factor float32"
)

// slot is the place of the layout's routines in a tier.
func (l codeLayout) slot() string {
	return fmt.Sprintf("Coded.Tiles[CodeLayout{%d, %d, %t, %t}]", l.width, l.group, l.multiples, l.offsets)
}

func (l codeLayout) tileSlot(rows, panels int) string {
	return fmt.Sprintf("%s.bySize[%d][%d]", l.slot(), panels-1, rows-1)
}

// factors counts the numbers that a group has for each column: a scale, and perhaps an offset.
func (l codeLayout) factors() int {
	if l.offsets {
		return 2
	}
	return 1
}

func (l codeLayout) groupSteps() int { return l.group / stepCodes }
func (l codeLayout) runGroups() int  { return runSteps / l.groupSteps() }

// These are sizes in bytes. A run's include its header.
func (l codeLayout) blockHeader() int { return l.factors() * 2 * codeList }
func (l codeLayout) runBytes() int    { return l.runHeader() + l.width*stepCodes*codeList }

func (l codeLayout) runHeader() int {
	if l.multiples {
		return l.runGroups() * l.factors() * codeList
	}
	return 0
}

// field is the part of a step's codes that one plane has: the bytes at an offset from the run,
// shifted right and masked. A negative shift goes left.
type field struct {
	offset, shift int
	mask          uint8
}

// fields lists the parts that add up to the codes of a step.
func (l codeLayout) fields(step int) (fields []field) {
	place := 0
	for width := 8; width > 0; width /= 2 {
		if l.width&width != 0 {
			offset := l.runHeader() + (place+step*width/8)*stepCodes*codeList
			fields, place = append(fields, field{offset, step*width%8 - place, uint8((1<<width - 1) << place)}), place+width
		}
	}
	return fields
}

// eachByte repeats a byte in a word.
const eachByte = 0x01010101
