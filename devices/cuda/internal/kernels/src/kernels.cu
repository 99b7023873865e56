// The kernels that every GPU runs.

#include "attention.cuh"
#include "elementwise.cuh"
#include "halves.cuh"
#include "product_float32.cuh"
#include "reduction.cuh"
#include "slide.cuh"
