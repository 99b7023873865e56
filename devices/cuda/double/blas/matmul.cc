// A double of cuBLASLt: products of column-major matrices with a bias, queued on the driver double's streams.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "../driver/driver.h"

using namespace driver;

struct cublasLtContext {
  CUcontext context;
};

namespace {

constexpr u64 default_alignment = 256, wanted_workspace = 4096;
constexpr ptx::Type bf16{ptx::Type::bfloat, 16};

struct Layout {
  ptx::Type type;
  u64 rows, columns, stride;
  bool operator==(const Layout&) const = default;
  u64 bytes() const { return ((columns - 1) * stride + rows) * type.bytes(); }
};

struct Description {
  ptx::Type precision;  // of the factors
  u32 a_operation = CUBLAS_OP_N, epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  u64 bias = 0;
};

struct Preference {
  u64 workspace = 0;
  u32 alignments[4] = {default_alignment, default_alignment, default_alignment, default_alignment};
};

// An algorithm uses all that its preference allowed it to assume, and only fits the product that it was chosen for.
struct Algorithm {
  Preference assumes;
  u64 m, n, k;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

// Objects is the live descriptors of one kind. Unlike the driver's handles, they belong to no context.
template <class T>
class Objects {
 public:
  template <class Handle>
  void create(Handle** handle, T value) {
    *handle = reinterpret_cast<Handle*>(++last * alignof(Handle));
    live.emplace(*handle, value);
  }
  T& operator[](void* handle) {
    require(live.contains(handle), "the handle is not a live one of its kind");
    return live.at(handle);
  }
  void destroy(void* handle) { (*this)[handle], live.erase(handle); }

 private:
  std::map<void*, T> live;
  u64 last = u64(this);  // so that kinds differ
};

Objects<cublasLtContext> libraries;
Objects<Layout> layouts;
Objects<Description> descriptions;
Objects<Preference> preferences;

cublasStatus_t call(const char* name, Needs needs, Borrowed<void> body) {
  switch (enter(name, needs, body)) {
    case CUDA_SUCCESS: return CUBLAS_STATUS_SUCCESS;
    case CUDA_ERROR_INVALID_VALUE: return CUBLAS_STATUS_INVALID_VALUE;
    case CUDA_ERROR_OUT_OF_MEMORY: return CUBLAS_STATUS_ALLOC_FAILED;
    case CUDA_ERROR_NOT_SUPPORTED: return CUBLAS_STATUS_NOT_SUPPORTED;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_INVALID_CONTEXT: return CUBLAS_STATUS_NOT_INITIALIZED;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

#define CALL(needs, ...) return call(__func__, Needs::needs, [&] __VA_ARGS__)

void support(bool supported, const char* what) {
  if (!supported) fail(CUDA_ERROR_NOT_SUPPORTED, "the double does not support %s", what);
}

template <class T>
void set(T& attribute, const void* value, size_t size) {
  require(value && size == sizeof attribute, "the attribute has another size");
  std::memcpy(&attribute, value, size);
}

struct Product {
  Description description;
  Layout a, b, c, d;
  bool transposes() const { return description.a_operation == CUBLAS_OP_T; }
};

Product product_of(cublasLtHandle_t library, void* description, void* a, void* b, void* c, void* d) {
  require(libraries[library].context == &current_context(), "the library's handle is another GPU's");
  Product p{descriptions[description], layouts[a], layouts[b], layouts[c], layouts[d]};
  auto [m, k] = p.transposes() ? std::pair{p.a.columns, p.a.rows} : std::pair{p.a.rows, p.a.columns};
  require(k == p.b.rows && p.d.rows == m && p.d.columns == p.b.columns && p.c.rows == p.d.rows &&
              p.c.columns == p.d.columns,
          "the shapes do not agree");
  support(p.a.type == p.b.type && p.c.type == ptx::f32 && p.d.type == ptx::f32 &&
              (p.a.type == ptx::f32 || p.description.precision == ptx::f32),
          "this mix of types");
  return p;
}

float* floats(u64 address, u64 bytes) {
  return reinterpret_cast<float*>(device_bytes(current_context(), address, bytes, CUDA_ERROR_ILLEGAL_ADDRESS));
}

// rounded_factor returns a dense matrix.
std::vector<float> rounded_factor(u64 address, Layout layout, ptx::Type precision, bool transposed) {
  const auto* stored = reinterpret_cast<const char*>(floats(address, layout.bytes()));
  std::vector<float> values(layout.rows * layout.columns);
  for (u64 column = 0; column < layout.columns; column++) {
    for (u64 row = 0; row < layout.rows; row++) {
      u64 bits = 0;
      std::memcpy(&bits, stored + (column * layout.stride + row) * layout.type.bytes(), layout.type.bytes());
      values[transposed ? row * layout.columns + column : column * layout.rows + row] =
          ptx::decode_float(precision, ptx::encode_float(precision, ptx::decode_float(layout.type, bits)));
    }
  }
  return values;
}

void multiply(const Product& p, const std::array<u64, 4>& addresses, float alpha, float beta) {
  std::vector<float> a = rounded_factor(addresses[0], p.a, p.description.precision, p.transposes());
  std::vector<float> b = rounded_factor(addresses[1], p.b, p.description.precision, false);
  const float* c = beta ? floats(addresses[2], p.c.bytes()) : nullptr;
  float* d = floats(addresses[3], p.d.bytes());
  bool biased = p.description.epilogue == CUBLASLT_EPILOGUE_BIAS;
  const float* bias = biased ? floats(p.description.bias, p.d.rows * sizeof(float)) : nullptr;
  for (u64 column = 0; column < p.d.columns; column++) {
    std::vector<float> sums(p.d.rows);
    for (u64 k = 0; k < p.b.rows; k++) {
      const float *left = &a[k * p.d.rows], right = b[column * p.b.rows + k];
      for (u64 row = 0; row < p.d.rows; row++) sums[row] += left[row] * right;
    }
    for (u64 row = 0; row < p.d.rows; row++)
      d[column * p.d.stride + row] =
          alpha * sums[row] + (c ? beta * c[column * p.c.stride + row] : 0) + (bias ? bias[row] : 0);
  }
}

bool overlap(u64 a, u64 a_bytes, u64 b, u64 b_bytes) { return a < b + b_bytes && b < a + a_bytes; }

}  // namespace

size_t cublasLtGetVersion() { return CUBLAS_VER_MAJOR * 10000 + CUBLAS_VER_MINOR * 100 + CUBLAS_VER_PATCH; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* library) {
  CALL(context, { forbid_unsafe_call(), libraries.create(library, {&current_context()}); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t library) {
  CALL(context, { forbid_unsafe_call(), wait_for_context(), libraries.destroy(library); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, u64 rows, u64 columns,
                                          s64 stride) {
  CALL(nothing, {
    support(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF, "matrices of this type");
    ptx::Type element = type == CUDA_R_32F ? ptx::f32 : type == CUDA_R_16F ? ptx::f16 : bf16;
    require(rows && columns && stride >= s64(rows), "an empty matrix, or a leading dimension less than its rows");
    layouts.create(layout, {element, rows, columns, u64(stride)});
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  CALL(nothing, {
    ptx::Type precision = compute == CUBLAS_COMPUTE_32F_FAST_TF32  ? ptx::tf32
                          : compute == CUBLAS_COMPUTE_32F_FAST_16F ? ptx::f16
                                                                   : ptx::f32;
    support(scale == CUDA_R_32F && (compute == CUBLAS_COMPUTE_32F || precision != ptx::f32),
            "this type of computation");
    descriptions.create(description, {precision});
  });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  CALL(nothing, {
    Description& d = descriptions[handle];
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) set(d.epilogue, value, size);
    else if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) set(d.bias, value, size);
    else if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) set(d.a_operation, value, size);
    else support(false, "this attribute");
    support(d.epilogue == CUBLASLT_EPILOGUE_DEFAULT || d.epilogue == CUBLASLT_EPILOGUE_BIAS, "this epilogue");
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  CALL(nothing, { preferences.create(preference, {}); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    size_t size) {
  CALL(nothing, {
    u32 matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) set(preferences[handle].workspace, value, size);
    else if (matrix < 4) set(preferences[handle].alignments[matrix], value, size);
    else support(false, "this attribute");
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  CALL(nothing, { layouts.destroy(layout); });
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t handle) {
  CALL(nothing, { descriptions.destroy(handle); });
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t handle) {
  CALL(nothing, { preferences.destroy(handle); });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t library, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  CALL(context, {
    require(wanted > 0, "no algorithm is asked for");
    Product p = product_of(library, description, a, b, c, d);
    Algorithm algorithm{preferences[preference], p.d.rows, p.b.columns, p.b.rows};
    for (u32 alignment : algorithm.assumes.alignments)
      require(std::has_single_bit(alignment), "an alignment is no power of two");
    algorithm.assumes.workspace = std::min(algorithm.assumes.workspace, wanted_workspace);
    results[0] = {};
    results[0].workspaceSize = algorithm.assumes.workspace;
    std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
    *found = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t library, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* chosen, void* workspace, size_t workspace_size,
                              cudaStream_t stream) {
  CALL(context, {
    Product p = product_of(library, description, a_layout, b_layout, c_layout, d_layout);
    support(chosen, "a product without an algorithm");
    Algorithm algorithm;
    std::memcpy(static_cast<void*>(&algorithm), chosen, sizeof algorithm);
    require(algorithm.m == p.d.rows && algorithm.n == p.b.columns && algorithm.k == p.b.rows,
            "the algorithm is for another shape");
    require(workspace_size >= algorithm.assumes.workspace && u64(workspace) % default_alignment == 0,
            "the workspace is small or misaligned");
    std::array addresses{u64(a), u64(b), u64(c), u64(d)};
    for (int i = 0; i < 4; i++)
      require(addresses[i] % algorithm.assumes.alignments[i] == 0, "a matrix is less aligned than the preference said");
    require(!overlap(u64(d), p.d.bytes(), u64(a), p.a.bytes()) && !overlap(u64(d), p.d.bytes(), u64(b), p.b.bytes()),
            "D overlaps a factor");
    require(c != d || p.c == p.d, "C and D are one matrix with two layouts");
    require(alpha && beta, "a scale is missing");
    submit(stream_of(stream), [=, alpha = *static_cast<const float*>(alpha), beta = *static_cast<const float*>(beta)] {
      inject_kernel_fault();
      if (workspace_size) std::memset(floats(u64(workspace), workspace_size), poison, algorithm.assumes.workspace);
      multiply(p, addresses, alpha, beta);
    });
  });
}
