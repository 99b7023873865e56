// The state of the driver. One lock guards all of it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "../ptx/ptx.h"

struct CUctx_st {
  int device;
  int references = 0;
  CUresult sticky = CUDA_SUCCESS;
  u64 allocated = 0;
  std::shared_ptr<CUstream_st> legacy_stream{};
};

namespace driver {

using Work = std::function<void()>;

// Mark is the moment at which a stream has done so many operations.
struct Mark {
  std::shared_ptr<CUstream_st> stream;
  u64 count = 0;
};

struct Operation {
  Work work;
  std::vector<Mark> after;
  u64 serial;  // in the order of submission to all streams
};

struct Capture;

// Handles is the live objects of one kind, so that a stale or foreign handle is an error and not a crash.
template <class T>
class Handles {
 public:
  T* add(std::shared_ptr<T> object) { return (live[object.get()] = object).get(); }
  void remove(T* handle) {
    retired.push_back(get(handle));  // keeps its address from being used again
    live.erase(handle);
  }
  const std::shared_ptr<T>& get(T* handle) const;

  std::map<T*, std::shared_ptr<T>> live;

 private:
  std::vector<std::shared_ptr<T>> retired;
};

// settings.cc

struct Settings {
  int init_error, driver_version, devices, capability, multiprocessors;
  u64 memory, granularity, fault_at;
  bool refuse_register;
};
const Settings& settings();
void log_call(const char* name, const std::string& detail);
void inject_call_error(const char* name);
void inject_kernel_fault();

// device.cc

enum class Needs { nothing, init, context };

// Borrowed refers to a lambda. A std::function for every entry point would double the time of the build.
template <class Result>
class Borrowed {
 public:
  template <class F>
  Borrowed(const F& f) : lambda(&f), call([](const void* f) -> Result { return (*static_cast<const F*>(f))(); }) {}
  Result operator()() const { return call(lambda); }

 private:
  const void* lambda;
  Result (*call)(const void*);
};

// enter runs the body of an entry point under the lock, and turns an Error into its code. The detail is for the log.
CUresult enter(const char* name, Needs, Borrowed<void> body, Borrowed<std::string> detail = [] { return ""; });
// yield_lock lets other threads into the driver for a moment.
void yield_lock();
CUctx_st& current_context();
void check_sticky(const CUctx_st&);
bool is_sticky(CUresult);
void require(bool valid, const char* otherwise);  // or else CUDA_ERROR_INVALID_VALUE
u32 random_number();
constexpr u32 default_shared_limit = 48 << 10;
u32 opt_in_shared_limit();

#define ENTRY(needs, ...) return driver::enter(__func__, driver::Needs::needs, [&] __VA_ARGS__)
#define LOGGED_ENTRY(detail, ...) \
  return driver::enter(__func__, driver::Needs::context, [&] __VA_ARGS__, [&] { return detail; })

// memory.cc

ptx::Region allocate(CUctx_st&, u64 size);
void release(u64 address);
void release_all(CUctx_st&);
ptx::Region device_region(const CUctx_st&, u64 address);
// device_bytes is the storage of a range that lies within one allocation. Otherwise it fails with the code.
u8* device_bytes(const CUctx_st&, u64 address, u64 size, CUresult otherwise);

// virtual.cc

// mapped_region is the accessible mapping that holds an address, or an empty region.
ptx::Region mapped_region(const CUctx_st&, u64 address);

// host.cc

ptx::Region pinned_region(u64 address);
// check_pinned fails unless the range is pinned, and the process still sees the pages that were pinned.
void check_pinned(u64 address, u64 size);

// stream.cc

std::shared_ptr<CUstream_st> stream_of(CUstream);
Mark submit(const std::shared_ptr<CUstream_st>&, Work, std::vector<Mark> after = {});
bool reached(const Mark&);
void wait(const Mark&);
void wait_for_context();
void poll(const Mark&);

// capture.cc

// record adds work to the capture that the stream is in, if it is in one.
bool record(CUstream_st&, const Work&);
void forbid_if_capturing(CUstream_st&, const char* action);
void forbid_unsafe_call();
void join_capture(const std::shared_ptr<CUstream_st>&, const std::shared_ptr<Capture>&, const std::set<u64>& nodes);
[[noreturn]] void invalidate(Capture&, CUresult, const char* reason);

template <class T>
const std::shared_ptr<T>& Handles<T>::get(T* handle) const {
  auto found = live.find(handle);
  if (found == live.end()) fail(CUDA_ERROR_INVALID_HANDLE, "handle %p is not a live one", static_cast<void*>(handle));
  if (found->second->context != &current_context()) fail(CUDA_ERROR_INVALID_HANDLE, "the handle is another context's");
  return found->second;
}

}  // namespace driver

struct CUstream_st {
  CUcontext context;
  bool blocking;  // keeps in step with the legacy stream
  int priority = 0;
  std::deque<driver::Operation> queue{};
  u64 done = 0;
  std::shared_ptr<driver::Capture> capture{};
  std::set<u64> captured{};  // the nodes of the capture that its next work comes after
};
