// Modules, and the launch of kernels.
#include <cstring>
#include <utility>

#include "driver.h"

using namespace driver;

struct CUmod_st {
  CUcontext context;
  ptx::Module code;
  std::map<const ptx::Kernel*, CUfunction> functions{};
};

struct CUfunc_st {
  CUcontext context;
  const ptx::Kernel* kernel;  // null once its module is unloaded
  u32 dynamic_shared_limit;
};

namespace {

Handles<CUmod_st> modules;
Handles<CUfunc_st> functions;

// CUDA 11.n knows PTX 7.n, 12.n knows 8.n, and so on, give or take a minor version.
int newest_ptx_version() {
  int version = settings().driver_version;
  return (version / 1000 - 4) * 10 + version % 1000 / 10;
}

CUmodule load_module(const void* text) {
  forbid_unsafe_call();
  require(text, "no image");
  CUctx_st& context = current_context();
  ptx::Target target{newest_ptx_version(), settings().capability, [&](u64 size) { return allocate(context, size); }};
  return modules.add(std::make_shared<CUmod_st>(&context, ptx::load(static_cast<const char*>(text), target)));
}

CUmodule load_with_options(const void* text, unsigned count, const CUjit_option* options, void** values) {
  char* log = nullptr;
  size_t log_size = 0;
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log = static_cast<char*>(values[i]);
    else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) log_size = u32(u64(std::exchange(values[i], nullptr)));
    else fail(CUDA_ERROR_INVALID_VALUE, "the double does not know option %d", options[i]);
  }
  try {
    return load_module(text);
  } catch (const Error& error) {
    if (log) std::snprintf(log, log_size, "%s", error.reason.c_str());
    throw;
  }
}

CUfunction find_function(CUmod_st& module, const char* name) {
  auto found = module.code.kernels.find(name);
  if (found == module.code.kernels.end()) fail(CUDA_ERROR_NOT_FOUND, "the module has no kernel %s", name);
  const ptx::Kernel* kernel = &found->second;
  CUfunction& function = module.functions[kernel];
  if (!function)
    function =
        functions.add(std::make_shared<CUfunc_st>(module.context, kernel, default_shared_limit - kernel->shared_bytes));
  return function;
}

void unload(CUmodule handle) {
  CUmod_st& module = *modules.get(handle);
  forbid_unsafe_call();
  wait_for_context();
  for (auto [_, function] : module.functions) function->kernel = nullptr, functions.remove(function);
  for (auto& [_, variable] : module.code.variables) release(variable.address);
  module.code = {};
  modules.remove(handle);
}

void check_limits(const CUfunc_st& function, const ptx::Launch& launch) {
  const ptx::Kernel& kernel = *function.kernel;
  auto within = [](ptx::Dim dim, ptx::Dim most) {
    return dim.x - 1 < most.x && dim.y - 1 < most.y && dim.z - 1 < most.z;
  };
  auto refuse = [&](const char* what, ptx::Dim dim) {
    fail(CUDA_ERROR_INVALID_VALUE, "kernel %s cannot have a %s of %u×%u×%u", kernel.name.c_str(), what, dim.x, dim.y,
         dim.z);
  };
  if (!within(launch.grid, {0x7fffffff, 65535, 65535})) refuse("grid", launch.grid);
  if (!within(launch.block, {1024, 1024, 64}) || launch.block.volume() > kernel.max_threads ||
      (kernel.exact_block && launch.block != kernel.block))
    refuse("block", launch.block);
  if (launch.dynamic_shared > function.dynamic_shared_limit)
    fail(CUDA_ERROR_INVALID_VALUE, "kernel %s asks for %u bytes of dynamic shared memory and may have %u",
         kernel.name.c_str(), launch.dynamic_shared, function.dynamic_shared_limit);
}

void launch_kernel(std::shared_ptr<CUfunc_st> function, ptx::Launch launch, void** params, CUstream stream) {
  check_limits(*function, launch);
  const ptx::Kernel& kernel = *function->kernel;
  launch.params.assign(kernel.param_bytes, poison);
  for (size_t i = 0; i < kernel.params.size(); i++) {
    require(params && params[i], "a parameter is missing");
    std::memcpy(&launch.params[kernel.params[i].offset], params[i], kernel.params[i].size);
  }
  submit(stream_of(stream), [function, launch] {
    if (!function->kernel) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a graph runs a kernel whose module was unloaded");
    inject_kernel_fault();
    auto memory = [&](u64 address) {
      ptx::Region region = device_region(*function->context, address);
      return region.size ? region : pinned_region(address);
    };
    ptx::run(*function->kernel, launch, memory, random_number());
  });
}

std::string name_of(CUfunction handle) { return functions.live.contains(handle) ? handle->kernel->name : "?"; }

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* text) {
  ENTRY(context, { *module = load_module(text); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* text, unsigned count, CUjit_option* options, void** values) {
  ENTRY(context, { *module = load_with_options(text, count, options, values); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  ENTRY(context, { *function = find_function(*modules.get(module), name); });
}

CUresult cuModuleUnload(CUmodule module) {
  ENTRY(context, { unload(module); });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  ENTRY(context, {
    CUfunc_st& function = *functions.get(handle);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "the double does not know this attribute");
    require(u32(value) <= opt_in_shared_limit() - function.kernel->shared_bytes, "more shared memory than the GPU has");
    function.dynamic_shared_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned dynamic_shared, CUstream stream, void** params,
                        void** extra) {
  LOGGED_ENTRY(name_of(function), {
    require(!extra, "the double takes parameters only through kernelParams");
    launch_kernel(functions.get(function), {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared, {}},
                  params, stream);
  });
}
