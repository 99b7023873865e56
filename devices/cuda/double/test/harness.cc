#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

// NVRTC's header comes in a package of its own, which nothing else needs.
extern "C" {
int nvrtcCreateProgram(void** program, const char* source, const char* name, int headers, const char**, const char**);
int nvrtcCompileProgram(void* program, int count, const char** options);
int nvrtcGetProgramLogSize(void* program, size_t*), nvrtcGetProgramLog(void* program, char*);
int nvrtcGetPTXSize(void* program, size_t*), nvrtcGetPTX(void* program, char*);
}

CUcontext context;
CUstream stream;

namespace {

std::string kernels_ptx, scratch;
size_t already_said;  // before this process began

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

std::string text_of(void* program, int measure(void*, size_t*), int read(void*, char*)) {
  size_t size;
  OK(measure(program, &size));
  std::string text(size, 0);
  OK(read(program, text.data()));
  return text;
}

std::string compile(const std::string& source) {
  void* program;
  const char* options[] = {"-std=c++17", "-default-device", "-arch=compute_80"};
  OK(nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  int status = nvrtcCompileProgram(program, std::size(options), options);
  std::fputs(text_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(), stderr);
  OK(status);
  return text_of(program, nvrtcGetPTXSize, nvrtcGetPTX);
}

bool passes(const std::function<void()>& body) {
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    body();
    _exit(0);
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

bool add_test(const char* name, void (*body)()) { return tests().emplace_back(name, body), true; }

void check(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  std::fflush(stderr);
  _exit(1);
}

void check_result(int got, int want, const char* what, const char* file, int line) {
  check(got == want, (what + (" returned " + std::to_string(got) + ", not " + std::to_string(want))).c_str(), file,
        line);
}

void in_process(const std::function<void()>& body) {
  CHECK(passes([&] { already_said = read_file(scratch_path("stderr")).size(), body(); }));
}

std::string read_file(const std::string& path) {
  std::string text;
  FILE* file = std::fopen(path.c_str(), "r");
  CHECK(file);
  for (int c; (c = std::getc(file)) != EOF;) text += c;
  std::fclose(file);
  return text;
}

std::string scratch_path(const char* name) { return scratch + "/" + name; }

bool said(const char* text) { return read_file(scratch_path("stderr")).find(text, already_said) != std::string::npos; }

void set(const char* setting, const std::string& value) {
  setenv((std::string("CUDA_DOUBLE_") + setting).c_str(), value.c_str(), 1);
}

void start() {
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  stream = new_stream();
}

CUstream new_stream(unsigned flags) {
  CUstream created;
  OK(cuStreamCreate(&created, flags));
  return created;
}

CUevent new_event(unsigned flags) {
  CUevent created;
  OK(cuEventCreate(&created, flags));
  return created;
}

CUfunction kernel(const char* name) {
  static CUmodule module;
  if (!module) OK(cuModuleLoadData(&module, kernels_ptx.c_str()));
  CUfunction function;
  OK(cuModuleGetFunction(&function, module, name));
  return function;
}

CUresult launch(CUfunction function, unsigned blocks, unsigned threads, std::vector<u64> arguments, CUstream on,
                unsigned shared) {
  std::vector<void*> pointers;
  for (u64& argument : arguments) pointers.push_back(&argument);
  return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, on, pointers.data(), nullptr);
}

CUresult run(const char* name, unsigned blocks, unsigned threads, std::vector<u64> arguments) {
  OK(launch(kernel(name), blocks, threads, arguments));
  return cuStreamSynchronize(stream);
}

CUdeviceptr allocate(size_t bytes) {
  CUdeviceptr address;
  OK(cuMemAlloc(&address, bytes));
  return address;
}

// The arguments are the source of the kernels, and a folder for scratch files.
int main(int argc, char** argv) {
  CHECK(argc == 3);
  scratch = argv[2];
  kernels_ptx = compile(read_file(argv[1]));
  size_t failures = 0;
  for (auto [name, body] : tests()) {
    std::string output = scratch_path("stderr");
    if (passes([&] { CHECK(std::freopen(output.c_str(), "w", stderr)), std::setbuf(stderr, nullptr), body(); }))
      continue;
    std::printf("FAIL %s\n%s", name, read_file(output).c_str());
    failures++;
  }
  std::printf("the CUDA double passes %zu of its %zu tests\n", tests().size() - failures, tests().size());
  return failures != 0;
}
