// The order of work, and capture.
#include <thread>

#include "harness.h"

namespace {

void on_another_thread(const std::function<void()>& body) {
  std::thread([&] { OK(cuCtxSetCurrent(context)), body(); }).join();
}

// stale_reads counts how often a second stream misses what the first wrote, when the host waits for both.
int stale_reads(bool ordered, bool wait_for_writer_first) {
  CUstream reader = new_stream();
  CUevent written = new_event();
  int stale = 0;
  for (int i = 0; i < 20; i++) {
    CUdeviceptr x = allocate(4), y = allocate(4);
    OK(launch(kernel("put"), 1, 1, {x, 5}));
    OK(cuEventRecord(written, stream));
    if (ordered) OK(cuStreamWaitEvent(reader, written, 0));
    OK(launch(kernel("increment"), 1, 1, {y, x}, reader));
    if (wait_for_writer_first) OK(cuStreamSynchronize(stream));
    stale += word_at(y, reader) != 6;
  }
  return stale;
}

CUgraphExec end_capture() {
  CUgraph graph;
  CUgraphExec executable;
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  OK(cuGraphDestroy(graph));
  return executable;
}

void spoils_capture(CUstreamCaptureMode mode, const std::function<void()>& mistake) {
  CUgraph graph;
  OK(cuStreamBeginCapture(stream, mode));
  mistake();
  RETURNS(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
  OK(cuStreamSynchronize(stream));
}

}  // namespace

TEST(streams_run_out_of_step) {
  start();
  CHECK(stale_reads(true, true) == 0 && stale_reads(true, false) == 0);
  CHECK(stale_reads(false, false) == 20);
  CHECK(stale_reads(false, true) > 0);
}

TEST(only_blocking_streams_wait_for_a_synchronous_upload) {
  start();
  int five = 5;
  CUdeviceptr x = allocate(4);
  OK(cuMemcpyHtoD(x, &five, 4));
  CHECK(word_at(x) == -1);
  CHECK(word_at(x, new_stream(CU_STREAM_DEFAULT)) == 5);
}

TEST(events_happen_late) {
  start();
  CUevent before = new_event(), after = new_event(), untimed = new_event(CU_EVENT_DISABLE_TIMING);
  float elapsed;
  OK(cuEventRecord(before, stream));
  OK(launch(kernel("bounded"), 1, 1, {}));
  OK(cuEventRecord(untimed, stream));
  OK(cuEventRecord(after, stream));
  RETURNS(CUDA_ERROR_NOT_READY, cuEventElapsedTime(&elapsed, before, after));
  RETURNS(CUDA_ERROR_NOT_READY, cuEventQuery(after));
  while (cuEventQuery(after) == CUDA_ERROR_NOT_READY) {}
  OK(cuEventElapsedTime(&elapsed, before, after));
  CHECK(elapsed > 0);
  RETURNS(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&elapsed, before, untimed));
}

TEST(a_graph_runs_only_when_launched) {
  start();
  CUdeviceptr x = upload<int>({0});
  CUfunction increment = kernel("increment");
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  OK(launch(increment, 1, 1, {x, x}));
  on_another_thread([] { allocate(4); });
  CUgraphExec graph = end_capture();
  CHECK(word_at(x) == 0);
  OK(cuGraphLaunch(graph, stream));
  OK(cuGraphLaunch(graph, stream));
  CHECK(word_at(x) == 2);
  OK(cuMemFree(x));
  OK(cuGraphLaunch(graph, stream));
  RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
}

TEST(a_capture_must_join_what_it_forks) {
  start();
  CUstream side = new_stream();
  CUevent event = new_event();
  CUfunction bounded = kernel("bounded");
  for (bool join : {false, true}) {
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(side, event, 0));
    OK(launch(bounded, 1, 1, {}, side));
    OK(cuEventRecord(event, side));
    if (join) OK(cuStreamWaitEvent(stream, event, 0));
    RETURNS(join ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(stream, &graph));
  }
}

TEST(capture_has_its_rules) {
  start();
  constexpr CUresult unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  constexpr CUstreamCaptureMode local = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  CUdeviceptr x = allocate(4);
  CUevent event = new_event();
  CUgraph graph;
  OK(cuEventRecord(event, stream));
  RETURNS(unsupported, cuStreamBeginCapture(nullptr, local));
  spoils_capture(local, [&] { RETURNS(unsupported, cuMemAlloc(&x, 4)); });
  spoils_capture(local, [&] { RETURNS(unsupported, cuStreamSynchronize(stream)); });
  spoils_capture(local, [&] { RETURNS(unsupported, cuMemcpyHtoDAsync(x, &graph, 4, stream)); });
  spoils_capture(local, [&] { RETURNS(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(stream, event, 0)); });
  spoils_capture(local,
                 [&] { OK(cuEventRecord(event, stream)), RETURNS(CUDA_ERROR_CAPTURED_EVENT, cuEventQuery(event)); });
  spoils_capture(local, [&] { on_another_thread([&] { RETURNS(unsupported, cuCtxSynchronize()); }); });
  spoils_capture(local, [&] {
    on_another_thread([&] { RETURNS(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, cuStreamEndCapture(stream, &graph)); });
  });
  spoils_capture(CU_STREAM_CAPTURE_MODE_GLOBAL,
                 [&] { on_another_thread([&] { RETURNS(unsupported, cuMemAlloc(&x, 4)); }); });
  stream = new_stream(CU_STREAM_DEFAULT);
  spoils_capture(local, [&] { RETURNS(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, cuMemsetD8Async(x, 0, 4, nullptr)); });
}
