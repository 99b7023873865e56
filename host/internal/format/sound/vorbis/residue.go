package vorbis

import "slices"

// residue is how a spectrum's detail is coded: in partitions, each the sum of up to 8 passes of vectors.
type residue struct {
	kind, begin, end, size int
	classBook              *codebook
	// books has one for each class of partition and each pass, or nil.
	books [][passes]*codebook
}

const passes = 8

// The kinds of residue, beside the plain one. A vector is spread over its partition, or over the channels.
const strided, interleaved = 0, 2

func (h *header) residue() *residue {
	d := &residue{kind: h.read(16), begin: h.read(24), end: h.read(24), size: h.read(24) + 1}
	h.expect(d.kind <= interleaved)
	masks := make([]int, h.read(6)+1)
	d.classBook, d.books = pick(h, h.books, 8), make([][passes]*codebook, len(masks))
	for class := range masks {
		if masks[class] = h.read(3); h.flag() {
			masks[class] |= h.read(5) << 3
		}
	}
	for class, mask := range masks {
		for pass := range passes {
			if mask>>pass&1 == 1 {
				d.books[class][pass] = pick(h, h.books, 8)
				h.expect(d.books[class][pass].vectors != nil)
			}
		}
	}
	return d
}

// decode adds to the residues of some channels. A packet may end at any point, and the rest is then zero.
func (d *residue) decode(r *reader, channels []*channel) {
	var targets [][]*channel // each is coded as one vector
	for i, c := range channels {
		if c.coded {
			targets = append(targets, channels[i:i+1])
		}
	}
	if targets == nil {
		return
	}
	if d.kind == interleaved {
		targets = [][]*channel{channels}
	}
	partitions := max(min(d.end, len(targets[0])*len(channels[0].residue))-d.begin, 0) / d.size
	classes, group := make([]uint8, len(targets)*partitions), d.classBook.dimensions
	for pass := range passes {
		for p := range partitions {
			if pass == 0 && p%group == 0 {
				for t := range targets {
					d.readClasses(r, classes[t*partitions:][p:min(p+group, partitions)])
				}
			}
			for t, target := range targets {
				if r.ended {
					return
				}
				if book := d.books[classes[t*partitions+p]][pass]; book != nil {
					d.addPartition(r, book, target, d.begin+p*d.size)
				}
			}
		}
	}
}

// readClasses takes the digits of one entry, highest first. The last group may need only some.
func (d *residue) readClasses(r *reader, classes []uint8) {
	digits := d.classBook.entry(r)
	for range min(d.classBook.dimensions-len(classes), longestCode) {
		digits /= len(d.books)
	}
	for i := range slices.Backward(classes) {
		classes[i], digits = uint8(digits%len(d.books)), digits/len(d.books)
	}
}

func (d *residue) addPartition(r *reader, book *codebook, target []*channel, start int) {
	vectors, step, stride := (d.size+book.dimensions-1)/book.dimensions, book.dimensions, 1
	if d.kind == strided {
		vectors, step, stride = d.size/book.dimensions, 1, d.size/book.dimensions
	}
	for v := range vectors {
		vector := book.vector(r)
		for i, at := 0, start+v*step; i < len(vector) && at < start+d.size && !r.ended; i, at = i+1, at+stride {
			target[at%len(target)].residue[at/len(target)] += vector[i]
		}
	}
}
