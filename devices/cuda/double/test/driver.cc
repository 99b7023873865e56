// Symbols, contexts and settings.
#include <dlfcn.h>

#include <thread>

#include "harness.h"

TEST(legacy_symbols_are_absent) {
  for (std::string name :
       {"cuMemAlloc", "cuMemcpyHtoDAsync", "cuMemHostRegister", "cuStreamDestroy", "cuStreamBeginCapture"})
    CHECK(!dlsym(RTLD_DEFAULT, name.c_str()) && dlsym(RTLD_DEFAULT, (name + "_v2").c_str()));
}

TEST(a_context_belongs_to_a_thread) {
  CUdeviceptr x;
  RETURNS(CUDA_ERROR_NOT_INITIALIZED, cuMemAlloc(&x, 4));
  start();
  std::thread([&] { RETURNS(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&x, 4)); }).join();
  OK(cuStreamDestroy(stream));
  RETURNS(CUDA_ERROR_INVALID_HANDLE, cuStreamSynchronize(stream));
  OK(cuDevicePrimaryCtxRelease(0));
  RETURNS(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuMemAlloc(&x, 4));
}

TEST(gpus_share_nothing) {
  set("DEVICES", "2");
  start();
  CUdeviceptr x = allocate(4);
  CUcontext second;
  RETURNS(CUDA_ERROR_INVALID_DEVICE, cuDevicePrimaryCtxRetain(&second, 2));
  OK(cuDevicePrimaryCtxRetain(&second, 1));
  OK(cuCtxSetCurrent(second));
  RETURNS(CUDA_ERROR_INVALID_HANDLE, cuStreamSynchronize(stream));
  stream = new_stream();
  RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, run("put", 1, 1, {x, 0}));
}

TEST(initialization_can_fail) {
  in_process([] { set("INIT_ERROR", "34"), RETURNS(CUDA_ERROR_STUB_LIBRARY, cuInit(0)); });
  in_process([] { set("DEVICES", "0"), RETURNS(CUDA_ERROR_NO_DEVICE, cuInit(0)); });
}

TEST(running_out_of_memory_is_not_sticky) {
  set("MEMORY", "1000");
  start();
  CUdeviceptr x = allocate(600), y;
  RETURNS(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&y, 600));
  OK(cuMemFree(x));
  allocate(1000);
}

TEST(reserved_addresses_work_only_while_mapped_and_accessible) {
  set("GRANULARITY", "4096"), set("MEMORY", "10000");
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED, properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  for (bool granted : {false, true}) {
    in_process([&] {
      start();
      CUdeviceptr x;
      CUmemGenericAllocationHandle handle;
      OK(cuMemAddressReserve(&x, 1 << 20, 0, 0, 0));
      RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemCreate(&handle, 100, &properties, 0));
      OK(cuMemCreate(&handle, 8192, &properties, 0));
      OK(cuMemMap(x, 8192, 0, handle, 0));
      OK(cuMemRelease(handle));
      RETURNS(CUDA_ERROR_OUT_OF_MEMORY, cuMemCreate(&handle, 4096, &properties, 0));
      if (granted) {
        OK(cuMemSetAccess(x, 8192, &access, 1));
        OK(run("put", 1, 1, {x + 8188, 0}));
        RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemUnmap(x, 4096));
        OK(cuMemUnmap(x, 8192));
        OK(cuMemCreate(&handle, 8192, &properties, 0));
      }
      RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, run("put", 1, 1, {x, 0}));
    });
  }
}

TEST(registration_can_be_refused) {
  set("REFUSE_REGISTER", "1");
  start();
  RETURNS(CUDA_ERROR_NOT_SUPPORTED, cuMemHostRegister(&stream, 8, 0));
}

TEST(a_fault_strikes_once_across_processes) {
  set("FAULT_AT", "2");
  set("FAULT_ONCE", scratch_path("marker"));
  for (CUresult second : {CUDA_ERROR_LAUNCH_FAILED, CUDA_SUCCESS}) {
    in_process([&] {
      start();
      OK(run("bounded", 1, 1, {}));
      RETURNS(second, run("bounded", 1, 1, {}));
      RETURNS(second, cuCtxSynchronize());
    });
  }
}

TEST(any_call_can_fail) {
  for (int code : {CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_ILLEGAL_ADDRESS}) {
    in_process([&] {
      set("FAIL", "cuMemAlloc_v2:2:" + std::to_string(code));
      start();
      CUdeviceptr x = allocate(4);
      RETURNS(code, cuMemAlloc(&x, 4));
      RETURNS(code == CUDA_ERROR_OUT_OF_MEMORY ? 0 : code, cuMemAlloc(&x, 4));
    });
  }
}

TEST(calls_are_logged) {
  set("LOG", scratch_path("log"));
  start();
  CUfunction put = kernel("put");
  CUdeviceptr x = allocate(4);
  OK(launch(put, 1, 1, {x, 0}));
  word_at(x);
  CHECK(read_file(scratch_path("log"))
            .ends_with("cuMemAlloc_v2 4\ncuLaunchKernel put\ncuMemcpyDtoHAsync_v2 4\nhidden wait for a copy to "
                       "pageable memory\n"));
}
