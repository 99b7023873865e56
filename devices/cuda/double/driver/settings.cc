// What the environment asks for: the kind of GPU, injected errors, and the log of calls.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "driver.h"

namespace driver {
namespace {

const char* variable(const char* name) {
  const char* value = std::getenv((std::string("CUDA_DOUBLE_") + name).c_str());
  return value && *value ? value : nullptr;
}

[[noreturn]] void bad_setting(const char* name, const char* wanted) {
  std::fprintf(stderr, "cuda double: CUDA_DOUBLE_%s must be %s\n", name, wanted);
  _exit(2);
}

u64 number(const char* name, u64 otherwise) {
  const char* text = variable(name);
  char* end;
  if (!text) return otherwise;
  u64 value = std::strtoull(text, &end, 10);
  if (*end) bad_setting(name, "a number");
  return value;
}

// Among processes that share the marker file, only the one that creates it suffers the injected error.
bool may_inject() {
  const char* marker = variable("FAULT_ONCE");
  if (!marker) return true;
  int file = open(marker, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
  if (file < 0 && errno != EEXIST) bad_setting("FAULT_ONCE", "a file that can be created");
  return file >= 0 && close(file) == 0;
}

struct FailingCall {
  char name[64] = "";
  int ordinal = 0, code = 0;
};

FailingCall failing_call() {
  FailingCall call;
  const char* text = variable("FAIL");
  if (text && std::sscanf(text, "%63[^:]:%d:%d", call.name, &call.ordinal, &call.code) != 3)
    bad_setting("FAIL", "NAME:N:CODE");
  return call;
}

int open_log() {
  const char* path = variable("LOG");
  int file = path ? open(path, O_CREAT | O_APPEND | O_WRONLY | O_CLOEXEC, 0600) : -1;
  if (path && file < 0) bad_setting("LOG", "a file that can be written");
  return file;
}

}  // namespace

const Settings& settings() {
  static const Settings all = {
      .init_error = int(number("INIT_ERROR", 0)),
      .driver_version = int(number("DRIVER_VERSION", CUDA_VERSION)),
      .devices = int(number("DEVICES", 1)),
      .capability = int(number("CAPABILITY", 80)),
      .multiprocessors = int(number("MULTIPROCESSORS", 108)),
      .memory = number("MEMORY", 4ull << 30),
      .granularity = number("GRANULARITY", 2 << 20),
      .fault_at = number("FAULT_AT", 0),
      .refuse_register = number("REFUSE_REGISTER", 0) != 0,
  };
  return all;
}

// A line is one write, so it is whole even if the process is killed or shares the file.
void log_call(const char* name, const std::string& detail) {
  static const int file = open_log();
  if (file < 0) return;
  std::string line = name + (detail.empty() ? "" : " " + detail) + "\n";
  if (write(file, line.data(), line.size()) < 0) bad_setting("LOG", "a file that can be written");
}

void inject_call_error(const char* name) {
  static FailingCall call = failing_call();
  if (!std::strcmp(name, call.name) && --call.ordinal == 0 && may_inject()) fail(CUresult(call.code), "injected error");
}

void inject_kernel_fault() {
  static u64 kernels = 0;
  if (++kernels == settings().fault_at && may_inject()) fail(CUDA_ERROR_LAUNCH_FAILED, "injected fault");
}

}  // namespace driver
