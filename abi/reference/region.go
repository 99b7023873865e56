package reference

import (
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	pools := functions{abi.Max: reductions[abi.Max], abi.Mean: reductions[abi.Mean]}
	define(roiPool, func(p abi.RoiPool) signature {
		inputs := []abi.DType{shared, shared, abi.Int64}
		return signature{inputs: inputs, output: shared, accepts: abi.DType.IsFloat, function: p.Func, choices: pools}
	})
}

func roiPool(p abi.RoiPool, call *abi.Call) error {
	in, out := call.Inputs[0].Dims, call.Outputs[0]
	images, boxes := loadAll[float64](call.Inputs[0]), loadAll[float64](call.Inputs[1])
	y, zeros, stored := make([]float64, in[3]), make([]float64, in[3]), 0
	for i, index := range loadAll[int64](call.Inputs[2]) {
		if index < 0 || index >= int64(in[0]) {
			return abi.DataError(fmt.Sprintf("box %d is in image %d, and there are %d", i, index, in[0]))
		}
		box, image := boxes[4*i:][:4], images[int(index)*product(in[1:]):]
		if !(max(math.Abs(box[2]-box[0]), math.Abs(box[3]-box[1])) <= abi.MaxBoxSide) {
			return abi.DataError(fmt.Sprintf("box %d, %v, is too large or not finite", i, box))
		}
		across := binShares(p, box[0], box[2], out.Dims[2], in[2])
		for _, rows := range binShares(p, box[1], box[3], out.Dims[1], in[1]) {
			for _, columns := range across {
				foldBin(p.Func, y, zeros, image, in[2], rows, columns)
				store(out, stored, y)
				stored += len(y)
			}
		}
	}
	return nil
}

// pixelShare is the weight of a row or a column of pixels.
type pixelShare struct {
	at     int
	weight float64
}

// nowhere is the place of a sample outside the image, which is zero whatever the pixels are.
const nowhere = -1

func foldBin(f abi.Func, y, zeros, image []float64, width int, rows, columns []pixelShare) {
	clear(y)
	for i, row := range rows {
		for j, column := range columns {
			pixel, weight := zeros, row.weight*column.weight
			if row.at != nowhere && column.at != nowhere {
				pixel = image[(row.at*width+column.at)*len(y):]
			}
			if f == abi.Mean || i+j == 0 {
				addScaled(y, weight, pixel)
				continue
			}
			for c := range y {
				y[c] = max(y[c], weight*pixel[c])
			}
		}
	}
}

// binShares returns what each bin takes from one axis of the image.
func binShares(p abi.RoiPool, start, end float64, bins, size int) [][]pixelShare {
	shares, side := make([][]pixelShare, bins), (end-start)/float64(bins)
	for bin := range shares {
		count := p.Samples
		switch {
		case size == 0:
			continue
		case p.WholePixels:
			edge := func(bin int) float64 { return start + float64(float32(bin)*float32(side)) }
			shares[bin] = overlappedPixels(edge(bin), edge(bin+1), size)
			count = len(shares[bin])
		case count == 0:
			count = int(math.Ceil(side))
			fallthrough
		default:
			shares[bin] = sampledPixels(start+float64(bin)*side, side, count, size)
		}
		for i := 0; p.Func == abi.Mean && i < len(shares[bin]); i++ {
			shares[bin][i].weight /= float64(count)
		}
	}
	return shares
}

func overlappedPixels(from, to float64, size int) (shares []pixelShare) {
	for at := max(math.Floor(from), 0); at < min(to, float64(size)); at++ {
		shares = append(shares, pixelShare{int(at), 1})
	}
	return shares
}

func sampledPixels(start, side float64, count, size int) (shares []pixelShare) {
	outside := false
	for sample := range count {
		at := start + (float64(sample)+0.5)*side/float64(count)
		if at < -1 || at > float64(size) {
			outside = true
			continue
		}
		low, part := math.Modf(min(max(at, 0), float64(size-1)))
		shares = append(shares, pixelShare{int(low), 1 - part}, pixelShare{min(int(low)+1, size-1), part})
	}
	if outside { // one zero stands for them all
		shares = append(shares, pixelShare{at: nowhere})
	}
	return shares
}
