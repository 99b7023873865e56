package kernels

import (
	"math/bits"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// Each kernel takes one of the structs of this file, by value. The generator writes them
// as C in src/arguments.cuh, and has the compiler check every offset. A tag gives the type
// that an address points to. Sizes and strides count elements.

const (
	// maxRank bounds the axes of a walk, and maxSteps the length of an epilogue.
	maxRank  = 8
	maxSteps = 4
	// blockThreads is the size of a block, for every kernel but attention and the products of few rows.
	blockThreads                 = 256
	attentionThreads, dotThreads = 128, 128
	// fewRows is the most for which a product by narrow weights only waits for them.
	fewRows = 8
	// splitKeys is how many of a row's keys one block takes, if attention is split along them.
	splitKeys = 128
	// tileDepth is how far along K a product moves at a time.
	tileDepth = 16
	// literalValues is how many elements one launch of literal stores.
	literalValues = 32
)

// divisor divides numbers below 2³¹ with a multiplication: a GPU has no integer divider.
type divisor struct {
	value             int32
	multiplier, shift uint32
}

func dividing(by int) divisor {
	d := uint64(max(by, 1))
	shift := bits.Len64(d - 1)
	return divisor{int32(d), uint32((1<<shift-d)<<32/d + 1), uint32(shift)}
}

// walk gives each of count threads an index into some dimensions, the fastest first.
type walk struct {
	count, rank int32
	dims        [maxRank]divisor
}

// strided is an operand of a walk.
type strided struct {
	data    driver.Address `c:"void"`
	dtype   int32
	strides [maxRank]int32
}

// fault is how a kernel says that its data is invalid: it stores code in word.
type fault struct {
	word driver.Address `c:"int"`
	code int32
}

// mapStep is abi.Step. Its z has no data if the function takes one argument.
type mapStep struct {
	function, swap int32
	z              strided
}

// mapArgs carries x through some steps. Its walk counts the fastest axis, which has width
// elements, in fours.
type mapArgs struct {
	walk         walk
	width, count int32
	out, x       strided
	steps        [maxSteps + 1]mapStep
}

// elementArgs serves the kernels that compute one element, of any dtype, in each thread.
type elementArgs struct {
	walk     walk
	function int32
	// The axis of a along which gather picks.
	axisSize, axisStride int32
	// The axis of the walk along which dequantize has blocks, and their size.
	blockAxis int32
	block     divisor
	// The range of quantize's codes.
	lowest, highest float32
	out, a, b, c    strided
	fault           fault
}

type literalArgs struct {
	out    driver.Address `c:"long long"`
	count  int32
	values [literalValues]int64
}

// step is a mapStep whose result is seen as a matrix.
type step struct {
	function, swap          int32
	z                       driver.Address `c:"const float"`
	rowStride, columnStride int32
}

// epilogue has room for a step of the planner's own.
type epilogue struct {
	count int32
	steps [maxSteps + 1]step
}

// window is how a kernel slides over images [N, height, width, channels].
type window struct {
	height, width, kernelHeight                int32
	channels, kernelWidth, outHeight, outWidth divisor
	strideY, strideX, dilationY, dilationX     int32
	padTop, padLeft, padBottom, padRight       int32
}

// productArgs multiplies batches of a [rows, depth] and b [depth, columns], whose rows are
// dense. In a convolution, a is the images and each row is the patch under one window.
//
// A product with too few tiles to fill the GPU is split along its depth. out then gets a
// matrix of partial sums, splitStride apart, for each split.
type productArgs struct {
	a, b                                               driver.Address `c:"const float"`
	out                                                driver.Address `c:"float"`
	rows, columns, depth                               int32
	aRowStride, bRowStride, aBatchStride, bBatchStride int32
	splitDepth, splitStride                            int32
	rowTiles, columnTiles, splits                      divisor
	window                                             window
	epilogue                                           epilogue
}

// codes is a matrix of quantised weights, each of which is code·scale + offset. Every array is
// row-major, and is null if the format lacks it.
//
// A code's bits lie in planes, as planeBits says. A row has so many blocks, each of blockGroups
// groups. A group's scale and offset are its block's units, in float16 or float32, times its own
// multiples. With no units for offsets, an offset is −zero·scale.
type codes struct {
	planes                        [4]driver.Address `c:"const void"`
	units                         [2]driver.Address `c:"const void"`
	multiples                     [2]driver.Address `c:"const signed char"`
	bits, wideUnits, runs, blocks int32
	zero                          float32
	blockGroups                   divisor
}

// zeroPoints has a byte for each line of one side of an IntegerMatMul. XOR with flip gives them,
// and that side's codes, the signedness that the kernels take.
type zeroPoints struct {
	data   driver.Address `c:"const unsigned char"`
	stride int32
	flip   uint32
}

// narrowArgs multiplies by weights that have a line for each batch and column: either codes, or
// lines of halves or bytes. a is [batches, parts, rows, runs] in the weights' own kind of run or, if
// there are no parts, floats whose rows are rowStride apart. If integral is set, out is Int32.
type narrowArgs struct {
	a                                                                  driver.Address `c:"const void"`
	lines                                                              driver.Address `c:"const uint4"`
	codes                                                              codes
	zeros                                                              zeroPoints
	out                                                                driver.Address `c:"float"`
	rows, columns, depth, runs, parts, rowStride, lineStride, integral int32
	rowTiles, columnTiles                                              divisor
	epilogue                                                           epilogue
}

// splitArgs makes halves [parts, rows, depth] of some rows, whose own out gets the scale of each.
type splitArgs struct {
	rows                rowArgs
	out                 driver.Address `c:"uint2"`
	parts, depth, dtype int32
}

// roundArgs makes count runs of codes, for each part, of the rows of x.
type roundArgs struct {
	x                              driver.Address `c:"const float"`
	out                            driver.Address `c:"void"`
	count, depth, rowStride, parts int32
	runs                           divisor
}

// cutArgs makes count runs of the rows of x, which are codes already.
type cutArgs struct {
	x                       driver.Address `c:"const unsigned char"`
	out                     driver.Address `c:"void"`
	zeros                   zeroPoints
	count, depth, rowStride int32
	runs                    divisor
}

// gatherCodesArgs picks among the rows of codes, and gives a thread to each of count runs.
type gatherCodesArgs struct {
	codes       codes
	picks       indices
	out         driver.Address `c:"float"`
	count, rows int32
	runs        divisor
	fault       fault
}

// finishArgs adds up partial sums, which may be out itself, and applies an epilogue.
type finishArgs struct {
	sums                  driver.Address `c:"const float"`
	out                   driver.Address `c:"float"`
	rows, columns, splits int32
	quads                 divisor // of a row
	epilogue              epilogue
}

// slideArgs serves pools and grouped convolutions, whose threads each compute four channels
// of one window.
type slideArgs struct {
	image, weights                      driver.Address `c:"const float"`
	out                                 driver.Address `c:"float"`
	function, countPadding              int32
	windows, outChannels, groupChannels int32
	quads, groupFilters                 divisor
	window                              window
	epilogue                            epilogue
}

// rowArgs serves softmax and normalize. A row has a warp to itself, or else a whole block.
type rowArgs struct {
	x                         driver.Address `c:"const float"`
	out                       driver.Address `c:"float"`
	rows, columns, lanes, rms int32
	epsilon                   float32
	epilogue                  epilogue
}

// boundsArgs sees count elements as rows, each of which has a block.
type boundsArgs struct {
	rows  rowArgs
	count int32
}

// reduceArgs folds the middle axis of x [outer, size, inner]. Each of the count results is
// shared by ways threads of a block, which are apart threads apart.
type reduceArgs struct {
	x, out                             driver.Address `c:"void"`
	function, count, size, ways, apart int32
	inner                              divisor
}

// indices is a list of Int64.
type indices struct {
	data   driver.Address `c:"const long long"`
	stride int32
}

// packedRows cuts so many tokens into count rows.
type packedRows struct {
	offsets       indices
	count, tokens int32
	fault         fault
}

// reduceRowsArgs gives each block a slice of the columns of one packed row.
type reduceRowsArgs struct {
	x                 driver.Address `c:"const float"`
	out               driver.Address `c:"float"`
	function, columns int32
	slices            divisor
	rows              packedRows
}

// heads is an operand [batch, position, head, feature].
type heads struct {
	data                           driver.Address `c:"const float"`
	batch, position, head, feature int32
}

// rotateArgs gives a thread to each of the count elements of the result.
type rotateArgs struct {
	x, cos, sin               heads
	out                       driver.Address `c:"float"`
	count, pairs, interleaved int32
	features, heads           divisor
}

// pages is one layer of a decoder's pages, each of which has so many tokens. Only their stride
// needs 64 bits.
type pages struct {
	data                   driver.Address `c:"void"`
	stride                 int64
	dtype, count, features int32
	tokens                 divisor
}

// storeArgs gives a thread to each of the count elements of the keys.
type storeArgs struct {
	pages            pages
	k, v             heads
	slots            indices
	count            int32
	features, groups divisor
	fault            fault
}

// attentionArgs serves all three attentions. A row is an item of a batch, with so many queries
// and keys, unless there are packed rows. Its keys and values are k and v, unless there are pages.
//
// A block takes a tile of a row's queries, for all the heads of one group, and a slice of the
// features of the values. If there are peaks, it takes only splitKeys of the keys: out then has
// the sums of each split, and peaks their largest scores and total weights.
type attentionArgs struct {
	q, k, v heads
	// For the mask, a position is a query and a feature a key. If radius is not negative, it is a
	// bias and a feature is a distance.
	mask          heads
	radius        int32
	rows          packedRows
	pages         pages
	table         indices
	lengths       indices
	tableStride   int32
	out           driver.Address `c:"float"`
	peaks         driver.Address `c:"float2"`
	queries, keys int32
	// A query sees so many keys behind and ahead of its own position.
	behind, ahead                                    int32
	features, values, heads, results, zeroNaN        int32
	scale                                            float32
	tiles, rowTiles, slices, groups, headsOfOneGroup divisor
}

// joinArgs joins the splits of an attention, which has so many results: tokens times heads.
type joinArgs struct {
	sums                     driver.Address `c:"const float"`
	peaks                    driver.Address `c:"const float2"`
	out                      driver.Address `c:"float"`
	results, splits, zeroNaN int32
	values                   divisor
}
