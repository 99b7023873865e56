// Events.
#include <chrono>

#include "driver.h"

using namespace driver;
using Clock = std::chrono::steady_clock;

struct CUevent_st {
  CUcontext context;
  bool timed;
  Mark mark{};
  std::shared_ptr<Clock::time_point> time{};  // null until it is recorded
  std::shared_ptr<Capture> capture{};         // if it was last recorded in one
  std::set<u64> captured{};
};

namespace {

Handles<CUevent_st> events;

Mark awaitable(CUevent handle) {
  CUevent_st& event = *events.get(handle);
  if (event.capture) invalidate(*event.capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
  forbid_unsafe_call();
  return event.mark;
}

Clock::time_point time_of(CUevent handle) {
  CUevent_st& event = *events.get(handle);
  if (!event.timed || !event.time || event.capture)
    fail(CUDA_ERROR_INVALID_HANDLE, "the event is untimed, captured or not recorded");
  if (!reached(event.mark)) fail(CUDA_ERROR_NOT_READY, "the event has not happened");
  return *event.time;
}

}  // namespace

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  ENTRY(context, {
    require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), "unknown flags");
    *event = events.add(std::make_shared<CUevent_st>(&current_context(), !(flags & CU_EVENT_DISABLE_TIMING)));
  });
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
  ENTRY(context, {
    CUevent_st& event = *events.get(handle);
    auto stream = stream_of(stream_handle);
    event.capture = stream->capture;
    event.captured = stream->captured;
    event.time = std::make_shared<Clock::time_point>();
    if (!event.capture) event.mark = submit(stream, [time = event.time] { *time = Clock::now(); });
  });
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent handle, unsigned flags) {
  ENTRY(context, {
    require(flags == 0, "the flags must be 0");
    CUevent_st& event = *events.get(handle);
    auto stream = stream_of(stream_handle);
    if (event.capture) join_capture(stream, event.capture, event.captured);
    else if (!stream->capture) submit(stream, nullptr, {event.mark});
    else if (event.time)
      invalidate(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the event is from outside the capture");
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  ENTRY(context, { *milliseconds = std::chrono::duration<float, std::milli>(time_of(end) - time_of(start)).count(); });
}

CUresult cuEventSynchronize(CUevent event) {
  ENTRY(context, { wait(awaitable(event)); });
}
CUresult cuEventQuery(CUevent event) {
  ENTRY(context, { poll(awaitable(event)); });
}
CUresult cuEventDestroy(CUevent event) {
  ENTRY(context, { events.remove(event); });
}
