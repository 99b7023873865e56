package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

// filterOrder turns weights [M, C, kernel…] into [kernel…, C, M]: the b of a product.
func filterOrder(rank int) (order []int) {
	for axis := 2; axis < rank; axis++ {
		order = append(order, axis)
	}
	return append(order, 1, 0)
}

// newWindow takes a window of one axis to be one of two, over images one pixel high.
func newWindow(image, out Tensor, kernel, strides, dilations, padding []int) window {
	axes := len(kernel)
	pair := func(values []int, missing int32) (y, x int32) {
		if axes == 1 {
			return missing, int32(values[0])
		}
		return int32(values[0]), int32(values[1])
	}
	w := window{channels: dividing(image.Dims[axes+1])}
	w.height, w.width = pair(image.Dims[1:], 1)
	w.strideY, w.strideX = pair(strides, 1)
	w.dilationY, w.dilationX = pair(dilations, 1)
	w.padTop, w.padLeft = pair(padding, 0)
	w.padBottom, w.padRight = pair(padding[axes:], 0)
	kernelHeight, kernelWidth := pair(kernel, 1)
	outHeight, outWidth := pair(out.Dims[1:], 1)
	w.kernelHeight, w.kernelWidth = kernelHeight, dividing(int(kernelWidth))
	w.outHeight, w.outWidth = dividing(int(outHeight)), dividing(int(outWidth))
	return w
}

func (p *Planner) conv(c abi.Conv, padding []int, image, weights, out Tensor, e epilogue) {
	kernel, groupChannels := weights.Dims[2:], weights.Dims[1]
	w := newWindow(image, out, kernel, c.Strides, c.Dilations, padding)
	weights.Layout = permuted(weights.Layout, filterOrder(len(weights.Dims)))
	filters := p.dense(weights).Address
	windows, count := rowsOf(out.Dims)
	if c.Groups > 1 {
		p.slide("convolveGroups", &slideArgs{
			weights: filters, groupChannels: int32(groupChannels), groupFilters: dividing(count / c.Groups), window: w, epilogue: e,
		}, image, out)
		return
	}
	args := &productArgs{
		a: image.Address, b: filters, rows: int32(windows), columns: int32(count), depth: int32(product(kernel) * groupChannels),
		aRowStride: int32(groupChannels), bRowStride: int32(count), window: w, epilogue: e,
	}
	// If each window is just its own pixel, the images are a matrix already.
	if product(kernel) == 1 && product(c.Strides) == 1 && !slices.ContainsFunc(padding, func(n int) bool { return n != 0 }) {
		p.multiply(args, 1, out.Address)
	} else {
		p.tile("convolve", args, 1, out.Address)
	}
}

func (p *Planner) pool(pool abi.Pool, padding []int, image, out Tensor) {
	w := newWindow(image, out, pool.Kernel, pool.Strides, pool.Dilations, padding)
	p.slide("pool", &slideArgs{function: numberOf(pool.Func), countPadding: flag(pool.CountPadding), window: w}, image, out)
}

func (p *Planner) slide(kernel string, args *slideArgs, image, out Tensor) {
	windows, channels := rowsOf(out.Dims)
	quads := ceilDiv(channels, 4)
	args.image, args.out, args.windows, args.outChannels, args.quads = image.Address, out.Address, int32(windows), int32(channels), dividing(quads)
	p.spread(kernel, windows*quads, unsafe.Pointer(args))
}
