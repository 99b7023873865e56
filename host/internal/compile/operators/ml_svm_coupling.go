package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// coupledChances turns the chance that the first of each pair of classes beats the
// second into a chance for each class. It iterates until each row settles, which is
// why the host does it.
func coupledChances(n *node, pairwise *ir.Tensor, classes int) *ir.Tensor {
	shape := []dim.Expr{pairwise.Dim(0), dim.Const(classes)}
	return rowsOnHost(n, pairwise, 1, abi.Float32, shape, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		y := rt.New(abi.Float32, x.Dims[0], classes)
		for row := range x.Dims[0] {
			rt.Poll()
			for class, p := range couple(abi.Elements[float32](x.Bytes())[row*x.Dims[1]:], classes) {
				abi.Elements[float32](y.Bytes())[row*classes+class] = float32(p)
			}
		}
		return y
	})
}

// couple is the second method of Wu, Lin and Weng (2004): it minimises pᵀQp with
// Σp = 1, one coordinate at a time. The limits are LIBSVM's, so that results agree.
func couple(pairwise []float32, k int) []float64 {
	const floor, rounds, tolerance = 1e-7, 100, 0.005
	q := make([]float64, k*k)
	for i := range k {
		for j := i + 1; j < k; j++ {
			win := min(max(float64(pairwise[0]), floor), 1-floor)
			loss := 1 - win
			q[i*k+i], q[j*k+j] = q[i*k+i]+loss*loss, q[j*k+j]+win*win
			q[i*k+j], q[j*k+i], pairwise = -win*loss, -win*loss, pairwise[1:]
		}
	}
	p, qp := slices.Repeat([]float64{1 / float64(k)}, k), make([]float64, k)
	objective := func() (pqp float64) {
		for i := range k {
			qp[i] = 0
			for j := range k {
				qp[i] += q[i*k+j] * p[j]
			}
			pqp += p[i] * qp[i]
		}
		return pqp
	}
	for range rounds {
		pqp := objective()
		if max(slices.Max(qp)-pqp, pqp-slices.Min(qp)) < tolerance/float64(k) {
			break
		}
		for i := range k {
			step := (pqp - qp[i]) / q[i*k+i]
			p[i] += step
			pqp = (pqp + step*(step*q[i*k+i]+2*qp[i])) / ((1 + step) * (1 + step))
			for j := range k {
				p[j], qp[j] = p[j]/(1+step), (qp[j]+step*q[i*k+j])/(1+step)
			}
		}
	}
	return p
}
