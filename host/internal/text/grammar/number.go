package grammar

import (
	"math"
	"strconv"
	"strings"
)

// This file makes the terms of numbers.

const (
	// maxDigits bounds each side of the point.
	maxDigits = 19
	// maxExact is the most characters in a fraction that has bounds. With more, a parser could round it onto one.
	maxExact = 16
	// maxModulus is the largest multipleOf.
	maxModulus = 1000
)

func (c *compiler) digits(least, most int) term { return c.repeat(c.span('0', '9'), least, most) }

func (c *compiler) number(all conjunction, fractions bool) term {
	whole := c.or(c.literal("0"), c.seq(c.span('1', '9'), c.digits(0, maxDigits-1)))
	fraction := when(fractions, func() term { return c.seq(whole, c.literal("."), c.digits(1, maxDigits)) })

	// These are what the digits must satisfy without a minus sign, and after one.
	var positive, negative []term
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		for _, e := range all.each(keyword) {
			lower, exclusive := strings.HasSuffix(keyword, "inimum"), keyword[0] == 'e'
			size, sign := decimal(e), e.number()
			positive = append(positive, c.bounded(size, sign < 0, lower, exclusive))
			negative = append(negative, c.bounded(size, sign > 0, !lower, exclusive))
		}
	}
	for _, e := range all.each("multipleOf") {
		n := e.number()
		if n < 1 || n > maxModulus || n != math.Trunc(n) {
			e.refuse("is supported only for whole numbers up to %d", maxModulus)
		}
		for digit := range byte(10) {
			c.span('0'+digit, '0'+digit) // Each is now unlike the others.
		}
		positive, negative = append(positive, c.multipleOf(int32(n), 0)), append(negative, c.multipleOf(int32(n), 0))
	}
	if positive == nil {
		sign := c.optional(c.or(c.literal("+"), c.literal("-")))
		exponent := when(fractions, func() term { return c.seq(c.or(c.literal("e"), c.literal("E")), sign, c.digits(1, 2)) })
		return c.seq(c.optional(c.literal("-")), c.or(whole, fraction), c.optional(exponent))
	}
	size := c.or(whole, c.and(fraction, c.repeat(c.span('.', '9'), 0, maxExact)))
	return c.or(c.and(append(positive, size)...), c.seq(c.literal("-"), c.and(append(negative, size, c.above("0"))...)))
}

// decimal spells a number without a sign or an exponent, and without zeros at the end of a fraction.
func decimal(e *element) string {
	text := strings.TrimPrefix(string(e.raw), "-")
	if x := e.number(); strings.ContainsAny(text, ".eE") {
		return strconv.FormatFloat(math.Abs(x), 'f', -1, 64)
	}
	return text
}

// bounded returns a term that has, of the numbers without a sign, those on the right side of a bound.
func (c *compiler) bounded(size string, belowZero, lower, exclusive bool) term {
	beyond := c.above(size)
	if lower != exclusive {
		zeros := c.repeat(c.literal("0"), 0, unbounded)
		if !strings.Contains(size, ".") {
			zeros = c.optional(c.seq(c.literal("."), zeros))
		}
		beyond = c.or(beyond, c.seq(c.literal(size), zeros))
	}
	if belowZero {
		beyond = c.not(never)
	}
	if lower {
		return beyond
	}
	return c.not(beyond)
}

// above returns a term that has, of the numbers without a sign, those greater than size.
func (c *compiler) above(size string) term {
	whole, fraction, _ := strings.Cut(size, ".")
	rest := c.digits(0, unbounded)
	anyFraction := c.optional(c.seq(c.literal("."), rest))
	// From the last digit back: a greater digit here and then anything, or the same one and a greater one later.
	x := c.seq(c.repeat(c.literal("0"), 0, unbounded), c.span('1', '9'), rest)
	for i := len(fraction) - 1; i >= 0; i-- {
		x = c.or(c.seq(c.span(fraction[i]+1, '9'), rest), c.seq(c.literal(fraction[i:i+1]), x))
	}
	x = c.seq(c.literal("."), x)
	for i := len(whole) - 1; i >= 0; i-- {
		left := len(whole) - 1 - i
		x = c.or(c.seq(c.span(whole[i]+1, '9'), c.digits(left, left), anyFraction), c.seq(c.literal(whole[i:i+1]), x))
	}
	return c.or(x, c.seq(c.digits(len(whole)+1, unbounded), anyFraction))
}
