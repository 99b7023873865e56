package packs

import (
	"encoding/binary"
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// packLog is the packs in a segment of the host's, which outlives this process.
//
// Records are only appended, from byte 64 on. Each has the sizes of its key and its data in 8
// bytes each, the key, and then the data, aligned. The word at byte 8 says where the last whole
// record ends, so a process that dies while it fills one leaves nothing half made.
type packLog struct {
	segment *shm.Segment
	index   map[string][]float32
	// end is where the next record goes.
	end int
}

const recordHeader = 16

func aligned(offset int) int { return storage.RoundUp(offset, abi.Alignment) }

func (l *packLog) written() *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Pointer(&l.segment.Bytes()[8]))
}

func openLog(segment *shm.Segment) (*packLog, error) {
	l, data := &packLog{segment: segment, index: map[string][]float32{}, end: abi.Alignment}, segment.Bytes()
	if len(data) < l.end {
		return nil, errDamaged
	}
	if err := segment.GrowPacks(l.end); err != nil {
		return nil, err
	}
	if err := segment.Commit(segment.PackedBytes()); err != nil {
		return nil, err
	}
	for written := min(l.written().Load(), uint64(segment.PackedBytes())); uint64(l.end) < written; {
		record := data[l.end:written]
		if len(record) < recordHeader {
			return nil, errDamaged
		}
		keySize, size := binary.LittleEndian.Uint64(record), binary.LittleEndian.Uint64(record[8:])
		start := aligned(recordHeader + int(keySize))
		if max(keySize, size) > written || start+int(size) > len(record) {
			return nil, errDamaged
		}
		l.index[string(record[recordHeader:][:keySize])] = floatsAt(record, start, int(size))
		l.end += aligned(start + int(size))
	}
	clear(data[l.end:max(l.end, segment.PackedBytes())]) // what the last process left unfinished
	pages.Collapse(data, 0, l.end)
	pages.Protect(data, l.end)
	return l, nil
}

var errDamaged = errors.New("the packed weights are damaged: load the model again")

func floatsAt(memory []byte, start, size int) []float32 {
	return abi.Elements[float32](memory[start:])[:size/4]
}

func recordSize(key string, floats int) int {
	return aligned(recordHeader+len(key)) + aligned(abi.Float32.Size(floats))
}

// hasRoom reports whether some bytes fit after the records that are written.
func (l *packLog) hasRoom(size int) bool { return size <= len(l.segment.Bytes())-l.end }

// grow readies the memory for some more bytes of records.
func (l *packLog) grow(size int) error {
	if err := l.segment.GrowPacks(l.end + size); err != nil {
		return err
	}
	pages.Collapse(l.segment.Bytes(), l.end, l.end+size)
	return nil
}

// add appends a record, whose data fill is given as zeros.
func (l *packLog) add(key string, floats int, fill func([]float32) error) error {
	data, end := l.segment.Bytes(), l.end+recordSize(key, floats)
	if err := l.segment.GrowPacks(end); err != nil {
		return err
	}
	record, size := data[l.end:end], abi.Float32.Size(floats)
	defer func() {
		if l.end != end {
			clear(record)
		}
	}()
	pack := floatsAt(record, aligned(recordHeader+len(key)), size)
	if err := fill(pack); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(record, uint64(len(key)))
	binary.LittleEndian.PutUint64(record[8:], uint64(size))
	copy(record[recordHeader:], key)
	l.written().Store(uint64(end))
	l.index[key], l.end = pack, end
	pages.Protect(data, end)
	return nil
}
