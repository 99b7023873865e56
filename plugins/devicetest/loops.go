package devicetest

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func scalar(dtype abi.DType, value float64) operand { return some(dtype).from(value, value) }

func storeRow(dtype abi.DType, index float64, dims ...int) example {
	rows := some(dtype, append([]int{8}, dims...)...)
	rows.alwaysDense = true
	return use(abi.StoreRow{}, rows, rows, scalar(abi.Int64, index), some(dtype, dims...))
}

func repeat(dtype abi.DType, count, condition float64, limit int) example {
	return use(abi.Repeat{}, some(dtype), scalar(dtype, count), scalar(abi.Bool, condition)).with(limit)
}

// loopEnds has only those uses of Repeat that must not go back.
func loopEnds(dtype abi.DType, n int) []example {
	return []example{storeRow(dtype, 5, n, 7), storeRow(dtype, 0), repeat(dtype, 3, 0, 9), repeat(dtype, 3, 1, 4)}
}

func badRows() []example { return []example{storeRow(abi.Float32, -1, 3), storeRow(abi.Float32, 8, 3)} }

// checkLoops runs a loop that stores one row on each trip. A device may stop after any trip, but
// must have made those that it counts, and no other.
func (s *session) checkLoops() (string, error) {
	const limit, width = 6, 5
	store, end := s.present(storeRow(abi.Float32, 0, width), plain), s.present(repeat(abi.Int64, 0, 1, limit), plain)
	store.inputs[1] = end.output
	for _, c := range []*call{store, end} {
		if claimed, err := s.claims(c); err != nil {
			return "", err
		} else if !claimed {
			return "", skipped("it needs Repeat and StoreRow")
		}
	}
	want := slices.Clone(abi.Elements[float32](store.output.Data))
	program, err := s.prepare(job{store, end})
	if err == nil {
		err = s.run(s.stream, program, s.bind(job{store, end}, 0))
	}
	if err != nil {
		return "", err
	}
	trips := int(abi.Elements[int64](end.output.Data)[margin])
	if trips < 1 || trips > limit {
		return "", fmt.Errorf("the device counted %d trips of a loop of %d", trips, limit)
	}
	copy(want[margin:], slices.Repeat(abi.Elements[float32](store.inputs[2].Data)[margin:][:width], trips))
	if err := store.compare(store.output.Data, abi.Bytes(want)); err != nil {
		return "", fmt.Errorf("after %d trips: %w", trips, err)
	}
	return fmt.Sprintf("%d of %d trips in one job", trips, limit), nil
}
