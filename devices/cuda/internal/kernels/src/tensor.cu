// The products on the tensor cores of compute capability 8.0 and later. Their sums are float32.

#include "product_cores.cuh"
#include "product_narrow.cuh"
