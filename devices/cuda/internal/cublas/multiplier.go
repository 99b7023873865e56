package cublas

import (
	"cmp"
	"errors"
	"log/slog"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

const (
	// WorkspaceBytes is the working memory that a product may use. NVIDIA advises this much for Hopper.
	WorkspaceBytes = 32 << 20
	alignment      = 16
	// maxRecipes bounds the descriptors of a stream that keeps meeting new shapes.
	maxRecipes = 512
)

// Shape is all that the choice of an algorithm depends on. The matrices are row-major: a is
// [Rows, Depth], b is [Depth, Columns], and the result is dense float32.
type Shape struct {
	// Factors is the type of a and b. If it has 16 bits, b lies transposed, as tensor cores like it.
	Factors              Element
	Rows, Columns, Depth int
	AStride, BStride     int
	Biased               bool
}

// Product is Out = A·B, plus Bias in every row if the shape has one.
type Product struct {
	Shape
	A, B, Bias, Out driver.Address
}

// Suits reports whether the library's rules allow the product.
func (p *Product) Suits() bool {
	size, bRow := 4, p.Columns
	if p.Factors != RealFloat32 {
		size, bRow = 2, p.Depth
	}
	offsets := p.A | p.B | p.Bias | p.Out | driver.Address(size*(p.AStride|p.BStride)|4*p.Columns)
	return p.Depth > 0 && p.AStride >= p.Depth && p.BStride >= bRow && offsets%alignment == 0
}

// Multiplier runs the products of one stream. If its Library is nil, it takes none.
type Multiplier struct {
	Library *Library
	recipes map[Shape]*recipe
}

type recipe struct {
	operation operation
	a, b, out layout
	best      suggestion
	err       error
}

// Takes reports whether the library has an algorithm for a shape.
func (m *Multiplier) Takes(shape Shape) bool { return m.Library != nil && m.recipe(shape).err == nil }

// Multiply queues a product, and reports whether it could. A shape that has failed is not taken
// again: a library may suggest an algorithm that it cannot run on this GPU.
func (m *Multiplier) Multiply(p *Product, workspace driver.Address, stream driver.Stream) bool {
	l, r := m.Library, m.recipe(p.Shape)
	if r.err == nil && p.Biased {
		r.err = set(l.api.OperationSet, r.operation, attributeBias, p.Bias)
	}
	if r.err != nil {
		return false
	}
	one, zero := float32(1), float32(0)
	r.err = l.api.Multiply(l.handle, r.operation, unsafe.Pointer(&one), p.B, r.b, p.A, r.a,
		unsafe.Pointer(&zero), p.Out, r.out, p.Out, r.out, &r.best.algo, workspace, WorkspaceBytes, stream)
	if r.err != nil {
		slog.Warn("cuBLASLt failed, so a product runs without it", "shape", p.Shape, "error", r.err)
	}
	return r.err == nil
}

func (m *Multiplier) recipe(shape Shape) *recipe {
	if r := m.recipes[shape]; r != nil {
		return r
	}
	if m.recipes == nil || len(m.recipes) == maxRecipes {
		m.Forget()
	}
	r := new(recipe)
	if r.err = m.Library.describe(r, shape); r.err != nil {
		slog.Debug("cuBLASLt declines a product", "shape", shape, "error", r.err)
	}
	m.recipes[shape] = r
	return r
}

// describe asks for Outᵀ = Bᵀ·Aᵀ: to the library, whose matrices are column-major, each of ours
// is its own transpose.
func (l *Library) describe(r *recipe, s Shape) error {
	compute, bRows, bColumns := l.compute, s.Columns, s.Depth
	if s.Factors != RealFloat32 {
		compute, bRows, bColumns = Float32, s.Depth, s.Columns
	}
	err := cmp.Or(
		l.api.OperationCreate(&r.operation, compute, RealFloat32),
		l.api.LayoutCreate(&r.b, s.Factors, bRows, bColumns, s.BStride),
		l.api.LayoutCreate(&r.a, s.Factors, s.Depth, s.Rows, s.AStride),
		l.api.LayoutCreate(&r.out, RealFloat32, s.Columns, s.Rows, s.Columns))
	if err == nil && s.Factors != RealFloat32 {
		err = set(l.api.OperationSet, r.operation, attributeTransposeA, int32(transposed))
	}
	if err == nil && s.Biased {
		// Until a product gives the real bias, this stands for the worst aligned one.
		err = cmp.Or(
			set(l.api.OperationSet, r.operation, attributeEpilogue, uint32(epilogueBias)),
			set(l.api.OperationSet, r.operation, attributeBias, driver.Address(alignment)))
	}
	if err != nil {
		return err
	}
	var count int32
	err = l.api.Suggest(l.handle, r.operation, r.b, r.a, r.out, r.out, l.preference, 1, &r.best, &count)
	if err == nil && (count == 0 || r.best.state != 0) {
		return errors.New("it has no algorithm")
	}
	return err
}

// Forget frees the descriptors. Queued and captured products do not need them.
func (m *Multiplier) Forget() {
	for _, r := range m.recipes {
		api := &m.Library.api
		_ = destroy(api.OperationDestroy, r.operation) // these only free the host's memory
		for _, l := range []layout{r.a, r.b, r.out} {
			_ = destroy(api.LayoutDestroy, l)
		}
	}
	m.recipes = map[Shape]*recipe{}
}
