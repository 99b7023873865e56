package main

// memory stands for a block of an accelerator's memory. A real device would hold an
// address here, and call its driver in these methods.
type memory []float32

// resized returns a block of n elements, which is m's own unless that is too small.
func (m memory) resized(n int) memory {
	if n > cap(m) {
		return make(memory, n)
	}
	return m[:n]
}

func (m memory) upload(from []float32) memory {
	m = m.resized(len(from))
	copy(m, from)
	return m
}

func (m memory) download(to []float32) { copy(to, m) }
