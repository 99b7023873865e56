// Stream capture, and the graphs that it makes.
#include <pthread.h>

#include <utility>

#include "driver.h"

struct CUgraph_st {
  CUcontext context;
  std::vector<driver::Work> nodes;
};

struct CUgraphExec_st : CUgraph_st {
  driver::Mark last_launch{};
};

namespace driver {

struct Capture {
  CUstreamCaptureMode mode;
  pthread_t thread;
  std::vector<std::shared_ptr<CUstream_st>> streams;  // the first began it; none once it has ended
  std::vector<Work> nodes{};
  bool invalidated = false;
};

namespace {

std::set<Capture*> captures;
Handles<CUgraph_st> graphs;
Handles<CUgraphExec_st> executables;

void begin_capture(CUstream handle, CUstreamCaptureMode mode) {
  require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "unknown mode");
  auto stream = stream_of(handle);
  if (stream == stream->context->legacy_stream)
    fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot capture");
  if (stream->capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
  stream->capture = std::make_shared<Capture>(mode, pthread_self(), std::vector{stream});
  captures.insert(stream->capture.get());
}

CUgraph end_capture(CUstream handle) {
  auto origin = stream_of(handle);
  auto capture = origin->capture;
  if (!capture) fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
  if (origin != capture->streams[0])
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began the capture");
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != pthread_self())
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
  bool joined = origin->captured.size() == capture->nodes.size();
  captures.erase(capture.get());
  for (auto& stream : std::exchange(capture->streams, {})) stream->capture = nullptr, stream->captured.clear();
  if (capture->invalidated) fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture");
  if (!joined) fail(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "the stream has not waited for all the captured work");
  return graphs.add(std::make_shared<CUgraph_st>(origin->context, std::move(capture->nodes)));
}

// Launches of one executable graph never overlap, whatever their streams.
void launch_graph(CUgraphExec_st& graph, CUstream handle) {
  auto stream = stream_of(handle);
  forbid_if_capturing(*stream, "launching a graph");
  for (const Work& node : graph.nodes) graph.last_launch = submit(stream, node, {graph.last_launch});
}

}  // namespace

void invalidate(Capture& capture, CUresult code, const char* reason) {
  capture.invalidated = true;
  fail(code, "%s", reason);
}

bool record(CUstream_st& stream, const Work& work) {
  if (!stream.capture) return false;
  if (stream.capture->invalidated) fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture");
  stream.captured.insert(stream.capture->nodes.size());
  stream.capture->nodes.push_back(work);
  return true;
}

void forbid_if_capturing(CUstream_st& stream, const char* action) {
  if (stream.capture)
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
               (action + std::string(" cannot be captured")).c_str());
}

void forbid_unsafe_call() {
  for (Capture* capture : captures)
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
        (capture->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && capture->thread == pthread_self()))
      invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the mode of a capture under way forbids this call");
}

void join_capture(const std::shared_ptr<CUstream_st>& stream, const std::shared_ptr<Capture>& capture,
                  const std::set<u64>& nodes) {
  if (capture->streams.empty()) fail(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture that has ended");
  if (stream->capture && stream->capture != capture)
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "the stream is in another capture");
  if (!stream->capture) capture->streams.push_back(stream);
  stream->capture = capture;
  stream->captured.insert(nodes.begin(), nodes.end());
}

}  // namespace driver

using namespace driver;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  ENTRY(context, { begin_capture(stream, mode); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = nullptr;
  ENTRY(context, { *graph = end_capture(stream); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  ENTRY(context, {
    require(!(flags & ~u64(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)), "unknown flags");
    *executable = executables.add(std::make_shared<CUgraphExec_st>(*graphs.get(graph)));
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ENTRY(context, { launch_graph(*executables.get(executable), stream); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  ENTRY(context, { graphs.get(graph)->nodes = {}, graphs.remove(graph); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  ENTRY(context, { executables.get(executable)->nodes = {}, executables.remove(executable); });
}
