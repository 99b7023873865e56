package main

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/plugins"
)

// convolve computes an [abi.Conv] of an image [N, H, W, C] and weights [M, C/Groups, KH, KW].
func (s *stream) convolve(call *abi.Call, image, weights, result memory, monitor plugins.Monitor) error {
	kernel, out := call.Inputs[1].Dims, call.Outputs[0].Dims
	filters, groups := kernel[0], call.Node.Primitive.(abi.Conv).Groups
	size := kernel[1] * kernel[2] * kernel[3]
	s.patch = s.patch.resized(groups * size)
	for pixel := range out[0] * out[1] * out[2] {
		if monitor.Cancelled() {
			return plugins.ErrCancelled
		}
		monitor.Advance()
		gatherPatch(s.patch, image, call, pixel/out[2]/out[1], pixel/out[2]%out[1], pixel%out[2])
		for m := range filters {
			group := m / (filters / groups)
			result[pixel*filters+m] = dot(weights[m*size:][:size], s.patch[group*size:])
		}
	}
	return nil
}

// gatherPatch lays out what one window covers as the weights are: [C, KH, KW].
func gatherPatch(patch, image memory, call *abi.Call, n, row, column int) {
	conv, in, kernel := call.Node.Primitive.(abi.Conv), call.Inputs[0].Dims, call.Inputs[1].Dims
	top, left := row*conv.Strides[0]-call.Params[0], column*conv.Strides[1]-call.Params[1]
	taps := kernel[2] * kernel[3]
	clear(patch)
	for tap := range taps {
		y, x := top+tap/kernel[3]*conv.Dilations[0], left+tap%kernel[3]*conv.Dilations[1]
		if y < 0 || y >= in[1] || x < 0 || x >= in[2] {
			continue // padding
		}
		for c, value := range image[((n*in[1]+y)*in[2]+x)*in[3]:][:in[3]] {
			patch[c*taps+tap] = value
		}
	}
}

func dot(a, b memory) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
