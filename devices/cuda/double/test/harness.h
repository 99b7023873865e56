// Each test runs in a process of its own, since errors are sticky and settings are read once.
#pragma once

#include <cstring>
#include <functional>
#include <vector>

#include "../error.h"

bool add_test(const char* name, void (*body)());
void check(bool holds, const char* what, const char* file, int line);
void check_result(int got, int want, const char* what, const char* file, int line);

#define TEST(name)                           \
  void name();                               \
  bool name##_added = add_test(#name, name); \
  void name()
#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define RETURNS(code, call) check_result(call, code, #call, __FILE__, __LINE__)
#define OK(call) RETURNS(0, call)

// in_process runs the body in a child, which must pass.
void in_process(const std::function<void()>& body);
// said tells whether the double has printed this.
bool said(const char* text);
std::string read_file(const std::string& path);
std::string scratch_path(const char* name);
void set(const char* setting, const std::string& value);

// start makes GPU 0 current, and creates the stream that the helpers below use.
void start();
extern CUcontext context;
extern CUstream stream;
CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUevent new_event(unsigned flags = CU_EVENT_DEFAULT);

// kernel is one from kernels.cu.
CUfunction kernel(const char* name);
CUresult launch(CUfunction, unsigned blocks, unsigned threads, std::vector<u64> arguments, CUstream on = stream,
                unsigned shared = 0);
// run launches a kernel and waits for it.
CUresult run(const char* name, unsigned blocks, unsigned threads, std::vector<u64> arguments);

CUdeviceptr allocate(size_t bytes);

template <class T>
CUdeviceptr upload(const std::vector<T>& values) {
  CUdeviceptr address = allocate(values.size() * sizeof(T));
  OK(cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(T), stream));
  OK(cuStreamSynchronize(stream));
  return address;
}

template <class T>
std::vector<T> download(CUdeviceptr address, size_t count, CUstream on = stream) {
  std::vector<T> values(count);
  OK(cuMemcpyDtoHAsync(values.data(), address, count * sizeof(T), on));
  return values;
}

inline int word_at(CUdeviceptr address, CUstream on = stream) { return download<int>(address, 1, on)[0]; }
