package simd

// The generator reads this file for offsets and constants, so it imports only unsafe.

import "unsafe"

// Grid is a matrix in memory. Its size is given separately.
type Grid struct {
	Data unsafe.Pointer
	// Row and Col are the bytes from one row, or column, to the next.
	Row, Col int
}

// From returns the part of g that starts at an element.
func (g Grid) From(row, col int) Grid {
	g.Data = unsafe.Add(g.Data, row*g.Row+col*g.Col)
	return g
}

// At points to an element.
func At[T any](g Grid, row, col int) *T { return (*T)(g.From(row, col).Data) }

// Clamp bounds values from below and then from above. It passes NaN on.
type Clamp struct{ Low, High float32 }

// TileRows is the height of the tallest tile, on every tier.
const TileRows = 6

// LowRows is the height of the tallest tile that does too little with B to hide the wait
// for it. Such a tile fetches a line ahead for each that it reads.
const LowRows = 3

// CacheLine is the bytes that one prefetch brings in.
const CacheLine = 64

// tallFetchInterval is the bytes of B that a taller tile reads for each fetch. A fetch takes a line from
// each half of what lies ahead, since a core reads two runs of memory faster than one.
const tallFetchInterval = 4 * CacheLine

// PageTileCols is the width of the tiles that read a decoder's pages.
const PageTileCols = 32

// Tile describes C = clamp(Start + A·B + Addend) for a column of tiles. The
// elements of every row lie side by side.
type Tile struct {
	// A is a table of pointers, with a row for each tap and a column for each row
	// of C. Each points to Depth elements, and a row of the left matrix is those
	// of all the taps, end to end. Neither Taps nor Depth is zero.
	A           Grid
	Taps, Depth int
	// B has Taps·Depth rows, each of which can be read in whole vectors.
	B Grid
	// Start and Addend are zero if they have no Data. Start may be C.
	Start, Addend, C Grid
	// Cols is the width of C: at most a panel's, or whole panels up to [Tier.Breadth].
	Cols    int
	Clamped bool
	Clamp   Clamp
	// Ahead is where to start fetching the memory that a later call will need,
	// and AheadStep is how far each fetch moves it. It need not be valid.
	Ahead     uintptr
	AheadStep int
	// aheadGap is the bytes between the two lines of a tall tile's fetch.
	aheadGap int
	// PanelStep is the bytes from one panel of B to the next, if C spans several.
	PanelStep int
	// List is the steps of the depth that a sparse tile takes. For each tile and then each tap it
	// has their number, a multiple of listTurn, and their offsets in bytes. Each tile moves it on.
	List *uint16
}

// listTurn is the steps in a turn of a sparse tile's loop.
const listTurn = 4

// Listing describes a search for the steps at which any of some rows is not zero.
type Listing struct {
	Rows [TileRows]uintptr
	// Depth is a multiple of 8.
	Depth int
	// End is where their offsets go, and is moved past them. The 16 entries after it are spoiled.
	End uintptr
	// Places has the offsets for each set of 8 steps, for a tier that cannot compress a vector.
	Places unsafe.Pointer
}

// Window describes a run of output pixels whose windows have the same shape.
// Steps are in bytes, and the channels of a pixel lie side by side.
type Window struct {
	// In has the first tap of the first window, and the steps between taps.
	In Grid
	// Weights has the channels' weights for each tap, for a convolution.
	Weights Grid
	// If Height is zero the windows are empty. Otherwise Width is not zero.
	Height, Width int
	// Out is the first output pixel. Bias may be nil.
	Out, Bias        unsafe.Pointer
	InStep, OutStep  int
	Pixels, Channels int
	// Scale multiplies a sum.
	Scale float32
	// Clamp bounds a convolution.
	Clamp Clamp
}

// StripWindows is the windows in a [Strip]. It divides the sides of most classifiers' images.
const StripWindows = 7

// Strip describes neighbouring windows of a depthwise convolution, whose width and
// stride belong to the routine.
type Strip struct {
	// Pixels is a table of pointers to channels, from the first tap of the first window.
	Pixels           Grid
	Height, Channels int
	// Weights has the channels' weights for each tap in turn.
	Weights, Bias, Out unsafe.Pointer
	// OutStep is the bytes from one output pixel to the next, and from one tap to the next.
	OutStep int
	Clamp   Clamp
}

// Winograd's F(4×4, 3×3) interpolates at 0, ±nearPoint, ±farPoint and infinity.
// These are nearly reciprocal, and round about half as badly as the usual ±1 and ±2.
const (
	nearPoint = 21.0 / 32
	farPoint  = 49.0 / 32
)

// Patch is a square of pixels, or of a filter's taps, for a Winograd transform, row by row.
type Patch struct {
	Pixels [36]unsafe.Pointer
	// Points has a row for each element of the transformed square.
	Points Grid
	// Channels is a whole number of vectors.
	Channels int
	// An output pixel is clamp(transform + Bias + its addend). There are no
	// addends if the first is nil.
	Bias    unsafe.Pointer
	Addends [16]unsafe.Pointer
	Clamp   Clamp
}

// IntegerTile describes a column of tiles of an exact product of unsigned bytes A and
// signed bytes B, each less its zero points.
type IntegerTile struct {
	// A has rows as [Integers.Stage] leaves them. A step takes four bytes of each.
	A Grid
	// B has, for each step and each column of whole vectors, a group of elements.
	B     unsafe.Pointer
	Steps int
	// RowZeros has A's zero points, and ColSums the sum of each column of B.
	RowZeros, ColSums *int32
	// ColZeros has B's zero points, or is nil if they are all 0. RowSums then has the
	// sum of each row of A, less its zero points.
	ColZeros, RowSums *int32
	// If Scales is nil, C is of int32. Otherwise it is clamp(sum·scale + bias + addend).
	// These lists, like the others by column, can be read in whole vectors.
	Scales, Biases *float32
	// The rest are as in a [Tile].
	Addend, C Grid
	Cols      int
	Clamp     Clamp
	Ahead     uintptr
	AheadStep int
}

// StageWidth divides the length of the rows that [Integers.Stage] takes.
const StageWidth = 32

// Blocks describes part of a panel of weights (code − zero)·scale. Every row is a
// whole panel wide.
type Blocks struct {
	// Codes has a 32-bit word for each column, which holds the unsigned codes of
	// several rows of weights, the first in the lowest bits.
	Codes Grid
	// Scales and Zeros have a row for each block.
	Scales, Zeros Grid
	// Count is the blocks, and Words the rows of Codes in each.
	Count, Words int
}

// Coding says how floats become bytes, or bytes floats.
type Coding struct {
	Scale, Zero float32
	// Flip is 0x80 for signed bytes. Changing that bit makes them unsigned, and Zero is
	// that of the unsigned bytes.
	Flip uint32
}

// The sizes of a quantised product's tiles, on every tier.
const (
	// CodedPanel is the columns in a panel of codes.
	CodedPanel = 16
	// CodedBreadth is the panels that a broad tile spans.
	CodedBreadth = 4
	// Run is the elements of a row that are rounded together.
	Run = 32
)

// Rounded is a run of a row, rounded to Scale·Codes. On a tier with no dot product of bytes, no two
// neighbouring codes, from an even place, add up to more than 127 either way, so their products with
// unsigned bytes add up within 16 bits.
type Rounded struct {
	Codes [Run]int8
	Scale float32
	// Sum is that of the rounded elements, times a factor. Halves are those of each 16.
	Sum    float32
	Halves [2]float32
}

// Lifted takes the place of a [Rounded] for tiles that spare themselves a conversion. An integer that is
// added to the bits of the float 3·2²², the lift, adds as much to its value.
type Lifted struct {
	Codes [Run]int8
	Scale float32
	// Start is the lift, plus the sum of the codes times a factor. A tile's integer sums start from its bits.
	Start float32
	// Drop is exactly −lift·Scale, so that one fused multiply-add scales a sum and takes the lift away.
	Drop float32
	_    float32
}
