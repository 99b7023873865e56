// Entering the driver, its errors, devices and contexts.
#include <unistd.h>

#include <atomic>
#include <cstdarg>

#include "driver.h"

void fail(CUresult code, const char* format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  throw Error{code, reason};
}

namespace driver {
namespace {

std::mutex lock;
std::atomic<int> threads_at_the_door;
bool initialized;
std::deque<CUctx_st> primary_contexts;
thread_local std::vector<CUcontext> context_stack;

CUctx_st& primary_context(CUdevice device) {
  if (size_t(device) >= primary_contexts.size()) fail(CUDA_ERROR_INVALID_DEVICE, "there is no GPU %d", device);
  return primary_contexts[device];
}

CUcontext checked(CUcontext context) {
  for (CUctx_st& each : primary_contexts)
    if (&each == context) return context;
  fail(CUDA_ERROR_INVALID_CONTEXT, "%p is not a context", static_cast<void*>(context));
}

int attribute(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return ptx::warp_size;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return default_shared_limit;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return opt_in_shared_limit();
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1410000;  // these three are an A100's
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1215000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 5120;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return settings().multiprocessors;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return settings().capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return settings().capability % 10;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return settings().granularity != 0;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED: return 1;
    default: fail(CUDA_ERROR_INVALID_VALUE, "the double does not know attribute %d", which);
  }
}

struct ErrorText {
  CUresult code;
  const char *name, *meaning;
};

#define TEXT(code, meaning) {CUDA_##code, "CUDA_" #code, meaning}
constexpr ErrorText error_texts[] = {
    TEXT(SUCCESS, "no error"),
    TEXT(ERROR_INVALID_VALUE, "invalid argument"),
    TEXT(ERROR_OUT_OF_MEMORY, "out of memory"),
    TEXT(ERROR_NOT_INITIALIZED, "the driver is not initialized"),
    TEXT(ERROR_STUB_LIBRARY, "the driver is a stub library"),
    TEXT(ERROR_NO_DEVICE, "no GPU was found"),
    TEXT(ERROR_INVALID_DEVICE, "invalid device ordinal"),
    TEXT(ERROR_INVALID_CONTEXT, "invalid context"),
    TEXT(ERROR_INVALID_PTX, "the PTX does not compile"),
    TEXT(ERROR_JIT_COMPILER_NOT_FOUND, "the PTX compiler was not found"),
    TEXT(ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    TEXT(ERROR_INVALID_HANDLE, "invalid handle"),
    TEXT(ERROR_ILLEGAL_STATE, "not possible in the present state"),
    TEXT(ERROR_NOT_FOUND, "no such symbol"),
    TEXT(ERROR_NOT_READY, "not ready"),
    TEXT(ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    TEXT(ERROR_LAUNCH_TIMEOUT, "a kernel timed out"),
    TEXT(ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    TEXT(ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is already registered"),
    TEXT(ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
    TEXT(ERROR_ILLEGAL_INSTRUCTION, "illegal instruction"),
    TEXT(ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    TEXT(ERROR_LAUNCH_FAILED, "a kernel failed"),
    TEXT(ERROR_NOT_SUPPORTED, "not supported"),
    TEXT(ERROR_SYSTEM_DRIVER_MISMATCH, "the library does not match the kernel's driver"),
    TEXT(ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, "this GPU has no forward compatibility"),
    TEXT(ERROR_STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
    TEXT(ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    TEXT(ERROR_STREAM_CAPTURE_MERGE, "two captures would merge"),
    TEXT(ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
    TEXT(ERROR_STREAM_CAPTURE_UNJOINED, "the capture has work that was not joined"),
    TEXT(ERROR_STREAM_CAPTURE_ISOLATION, "a dependency would cross the edge of a capture"),
    TEXT(ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    TEXT(ERROR_CAPTURED_EVENT, "the event was recorded in a capture"),
    TEXT(ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    TEXT(ERROR_UNKNOWN, "unknown error"),
};
#undef TEXT

CUresult describe(CUresult code, const char* ErrorText::* part, const char** text) {
  *text = nullptr;
  for (const ErrorText& each : error_texts)
    if (each.code == code) *text = each.*part;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult enter(const char* name, Needs needs, Borrowed<void> body, Borrowed<std::string> detail) {
  threads_at_the_door++;
  std::lock_guard held(lock);
  threads_at_the_door--;
  try {
    log_call(name, detail());
    if (needs != Needs::nothing && !initialized) fail(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    if (needs == Needs::context) check_sticky(current_context());
    inject_call_error(name);
    body();
    return CUDA_SUCCESS;
  } catch (const Error& error) {
    if (!error.reason.empty()) std::fprintf(stderr, "cuda double: %s: %s\n", name, error.reason.c_str());
    if (is_sticky(error.code) && !context_stack.empty()) context_stack.back()->sticky = error.code;
    return error.code;
  }
}

// A mutex is not fair: without the sleep, the thread that unlocks it would take it again.
void yield_lock() {
  if (!threads_at_the_door) return;
  lock.unlock();
  usleep(50);
  threads_at_the_door++;
  lock.lock();
  threads_at_the_door--;
}

CUctx_st& current_context() {
  if (context_stack.empty()) fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
  if (!context_stack.back()->references) fail(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context was released");
  return *context_stack.back();
}

void check_sticky(const CUctx_st& context) {
  if (context.sticky) throw Error{context.sticky, ""};
}

bool is_sticky(CUresult code) {
  return code == 226 || code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719) || code == 721 ||
         code == 810;
}

void require(bool valid, const char* otherwise) {
  if (!valid) fail(CUDA_ERROR_INVALID_VALUE, "%s", otherwise);
}

// The sequence is the same in every process, so a failure can be repeated.
u32 random_number() {
  static unsigned state = 1;
  return rand_r(&state) >> 8;
}

// This is the least that any GPU of the generation has.
u32 opt_in_shared_limit() { return (settings().capability >= 80 ? 99 : settings().capability >= 70 ? 64 : 48) << 10; }

}  // namespace driver

using namespace driver;

CUresult cuGetErrorName(CUresult code, const char** name) { return describe(code, &ErrorText::name, name); }
CUresult cuGetErrorString(CUresult code, const char** meaning) { return describe(code, &ErrorText::meaning, meaning); }

CUresult cuInit(unsigned flags) {
  ENTRY(nothing, {
    require(flags == 0, "the flags must be 0");
    if (settings().init_error) throw Error{CUresult(settings().init_error), ""};
    if (!settings().devices) throw Error{CUDA_ERROR_NO_DEVICE, ""};
    for (int device = primary_contexts.size(); device < settings().devices; device++)
      primary_contexts.push_back({device});
    initialized = true;
  });
}

CUresult cuDriverGetVersion(int* version) {
  ENTRY(nothing, { *version = settings().driver_version; });
}
CUresult cuDeviceGetCount(int* count) {
  ENTRY(init, { *count = settings().devices; });
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  ENTRY(init, { *device = primary_context(ordinal).device; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  ENTRY(init, { std::snprintf(name, size, "Test double %d", primary_context(device).device); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  ENTRY(init, { primary_context(device), *value = attribute(which); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  ENTRY(init, { primary_context(device), *bytes = settings().memory; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  ENTRY(init, {
    CUctx_st& primary = primary_context(device);
    check_sticky(primary);
    primary.references++;
    *context = &primary;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTRY(init, {
    CUctx_st& primary = primary_context(device);
    if (!primary.references) fail(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (!--primary.references) release_all(primary);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  ENTRY(init, {
    if (context) checked(context);
    if (!context_stack.empty()) context_stack.pop_back();
    if (context) context_stack.push_back(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  ENTRY(init, { *context = context_stack.empty() ? nullptr : context_stack.back(); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ENTRY(init, { context_stack.push_back(checked(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  ENTRY(init, {
    if (context_stack.empty()) fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
    if (context) *context = context_stack.back();
    context_stack.pop_back();
  });
}
