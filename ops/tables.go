package ops

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// These are from WebAssembly's binary format.
const (
	headerSize   = 8
	tableSection = 4
	funcRef      = 0x70
	externRef    = 0x6F
	hasMaximum   = 1
)

// maxTableEntries is for all of a module's tables. A compiler needs one for each function.
const maxTableEntries = 1 << 20

// boundTables returns the module with maximums that keep its tables within maxTableEntries.
// They lie outside its memory, and wazero would let them grow to 32 GiB each.
func boundTables(module []byte) ([]byte, error) {
	for at := headerSize; at < len(module); {
		size, width := binary.Uvarint(module[at+1:])
		start := at + 1 + width
		if width <= 0 || size > uint64(len(module)-start) {
			break // compiling says what is wrong
		}
		end := start + int(size)
		if module[at] == tableSection { // a second one does not compile
			tables, err := boundTableSection(bytes.NewReader(module[start:end]))
			return slices.Concat(module[:at+1], binary.AppendUvarint(nil, uint64(len(tables))), tables, module[end:]), err
		}
		at = end
	}
	return module, nil
}

func boundTableSection(section *bytes.Reader) ([]byte, error) {
	malformed := false
	next := func() uint64 {
		n, err := binary.ReadUvarint(section)
		malformed = malformed || err != nil
		return n
	}
	count := next()
	bounded := binary.AppendUvarint(nil, count)
	for i := uint64(0); i < count && !malformed; i++ {
		kind, flags, least, most := next(), next(), next(), maxTableEntries/count
		if least > most {
			return nil, fmt.Errorf("it starts with a table of %d entries, past the limit of %d", least, most)
		}
		if flags == hasMaximum {
			most = min(most, next())
		}
		malformed = malformed || flags > hasMaximum || kind != funcRef && kind != externRef
		bounded = binary.AppendUvarint(binary.AppendUvarint(append(bounded, byte(kind), hasMaximum), least), most)
	}
	if malformed || section.Len() > 0 {
		return nil, errors.New("it is not a valid WebAssembly module: its tables are malformed")
	}
	return bounded, nil
}
