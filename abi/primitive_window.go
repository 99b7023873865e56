package abi

// The primitives that slide a window over an image. Images are channels-last,
// [N, spatial…, C], with any number of spatial axes. Padding can depend on the
// image's size, so it is in the node's parameters: the amount before each spatial
// axis, then the amount after each. The output's dimensions say how many windows
// there are, and the last may reach past the padding.

func init() { define(Conv{}, Pool{}) }

// Conv correlates an image, padded with zeros, with weights of dimensions
// [M, C/Groups, kernel…], giving M channels. It may have an epilogue.
type Conv struct {
	Strides   []int `json:"strides"`
	Dilations []int `json:"dilations"`
	Groups    int   `json:"groups"`
}

// Pool folds the elements of each window that lie inside the image with Func,
// which is Max or Mean.
type Pool struct {
	Func      Func  `json:"func"`
	Kernel    []int `json:"kernel"`
	Strides   []int `json:"strides"`
	Dilations []int `json:"dilations"`
	// CountPadding makes Mean count the padding as zeros. What lies past the
	// padding is never counted.
	CountPadding bool `json:"count_padding,omitempty"`
}

func (Conv) traits() Traits { return HasEpilogue }
func (Pool) traits() Traits { return 0 }
