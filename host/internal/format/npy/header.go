package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
	alignment      = 64
)

// header describes the array in an npy file.
type header struct {
	element
	shape   []int
	count   int
	fortran bool
	// size is the header's own length in the file.
	size int64
}

// The header is a Python dictionary with three entries, in any order.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|[\[(])`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(\s*((?:-?\d+L?\s*,\s*)*(?:-?\d+L?\s*)?)\)`)
	integer    = regexp.MustCompile(`-?\d+`)
)

func readHeader(r io.Reader) (header, error) {
	start := make([]byte, len(magic)+2)
	n, err := io.ReadFull(r, start)
	if errors.Is(err, io.EOF) || !strings.HasPrefix(magic, string(start[:min(n, len(magic))])) {
		return header{}, filetype.NotFormat("an npy file", start[:n])
	} else if err != nil {
		return header{}, truncated(err)
	}
	major, minor := start[6], start[7]
	if major < 1 || major > 3 {
		return header{}, fmt.Errorf("npy version %d.%d is not supported: expected 1, 2 or 3", major, minor)
	}
	var length [4]byte
	lengthBytes := 2 * min(int(major), 2)
	if _, err := io.ReadFull(r, length[:lengthBytes]); err != nil {
		return header{}, truncated(err)
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeaderBytes {
		return header{}, fmt.Errorf("the npy header claims %d bytes, and the limit is 1 MiB", size)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, truncated(err)
	}
	h, err := parseHeader(string(text))
	h.size = int64(len(start) + lengthBytes + len(text))
	return h, err
}

func parseHeader(text string) (h header, err error) {
	descr, order, shape := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return h, fmt.Errorf("the npy header is damaged: %.100q", strings.TrimSpace(text))
	}
	if descr[1] == "" {
		return h, errors.New("structured arrays are not supported: save each field as an array of its own")
	}
	if h.element, err = parseDescr(descr[1]); err != nil {
		return h, err
	}
	h.fortran = order[1] == "True"
	for _, digits := range integer.FindAllString(shape[1], -1) {
		size, err := strconv.Atoi(digits)
		if err != nil {
			return h, fmt.Errorf("the dimension %.30s is too large", digits)
		}
		h.shape = append(h.shape, size)
	}
	h.count, err = abi.Count(h.shape)
	return h, err
}

func writeHeader(w io.Writer, descr string, shape []int) error {
	var dims strings.Builder
	for _, size := range shape {
		fmt.Fprintf(&dims, "%d, ", size)
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, dims.String())
	start := []byte(magic + "\x01\x00")
	unpadded := len(start) + 2 + len(text) + 1
	text += strings.Repeat(" ", -unpadded&(alignment-1)) + "\n"
	if len(text) >= 1<<16 {
		return fmt.Errorf("a shape of rank %d does not fit in an npy header", len(shape))
	}
	_, err := w.Write(append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...))
	return err
}
