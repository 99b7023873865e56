#include <cublasLt.h>

#include "harness.h"

namespace {

// BiasedProduct is D[2×1] = A[2×3] × B[3×1] + bias.
struct BiasedProduct {
  cublasLtHandle_t library;
  cublasLtMatmulDesc_t description;
  cublasLtMatrixLayout_t a, b, d;
  cublasLtMatmulHeuristicResult_t choice;

  BiasedProduct(cublasComputeType_t compute, CUdeviceptr bias) {
    cublasLtMatmulPreference_t preference;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    int found;
    OK(cublasLtCreate(&library));
    OK(cublasLtMatmulDescCreate(&description, compute, CUDA_R_32F));
    RETURNS(CUBLAS_STATUS_INVALID_VALUE,
            cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, 4));
    OK(cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias));
    OK(cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    OK(cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, 2, 3, 2));
    OK(cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, 3, 1, 3));
    OK(cublasLtMatrixLayoutCreate(&d, CUDA_R_32F, 2, 1, 2));
    OK(cublasLtMatmulPreferenceCreate(&preference));
    RETURNS(CUBLAS_STATUS_INVALID_VALUE,
            cublasLtMatmulAlgoGetHeuristic(library, description, b, a, d, d, preference, 1, &choice, &found));
    OK(cublasLtMatmulAlgoGetHeuristic(library, description, a, b, d, d, preference, 1, &choice, &found));
  }

  cublasStatus_t multiply(CUdeviceptr left, CUdeviceptr right, CUdeviceptr out) {
    float one = 1, zero = 0;
    auto at = [](CUdeviceptr address) { return reinterpret_cast<void*>(address); };
    return cublasLtMatmul(library, description, &one, at(left), a, at(right), b, &zero, at(out), d, at(out), d,
                          &choice.algo, nullptr, 0, stream);
  }
};

}  // namespace

TEST(blas_multiplies_at_the_precision_asked_for) {
  start();
  CUdeviceptr a = upload<float>({1, 2, 3, 4, 5, 4097}), b = upload<float>({100, 10, 1}),
              bias = upload<float>({0.5, 0.25});
  CUdeviceptr d = allocate(8);
  OK(BiasedProduct(CUBLAS_COMPUTE_32F, bias).multiply(a, b, d));
  CHECK(download<float>(d, 2) == std::vector<float>{135.5, 4337.25});
  OK(BiasedProduct(CUBLAS_COMPUTE_32F_FAST_TF32, bias).multiply(a, b, d));
  CHECK(download<float>(d, 2) == std::vector<float>{135.5, 4336.25});
}

TEST(blas_checks_its_matrices) {
  start();
  CUdeviceptr a = allocate(64), b = allocate(12);
  BiasedProduct product(CUBLAS_COMPUTE_32F, allocate(8));
  RETURNS(CUBLAS_STATUS_INVALID_VALUE, product.multiply(a + 16, b, allocate(8)));
  RETURNS(CUBLAS_STATUS_INVALID_VALUE, product.multiply(a, b, a));
  OK(product.multiply(a, b, allocate(4)));
  RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
}
