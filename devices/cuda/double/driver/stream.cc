// Streams. Nothing runs until a thread waits, and then in an order that a GPU is free to choose.
#include "driver.h"

namespace driver {
namespace {

constexpr int most_urgent = -5;

using Stream = std::shared_ptr<CUstream_st>;

Handles<CUstream_st> streams;
std::set<Stream> busy_streams;  // a destroyed stream still finishes its work
u64 submissions;

Mark end_of(const Stream& stream) { return {stream, stream->done + stream->queue.size()}; }

// step runs the stream's next operation, or else one that it waits for.
void step(Stream stream) {
  for (const Mark& mark : stream->queue.front().after)
    if (!reached(mark)) return step(mark.stream);
  Work work = std::move(stream->queue.front().work);
  stream->queue.pop_front();
  stream->done++;
  if (stream->queue.empty()) busy_streams.erase(stream);
  if (work) work();
}

// overtaker is another stream whose next operation was submitted later than this one's, but before the limit.
Stream overtaker(const CUstream_st& stream, u64 limit) {
  Stream latest;
  u64 serial = stream.queue.front().serial;
  for (const Stream& other : busy_streams) {
    u64 next = other->queue.front().serial;
    if (other->context == stream.context && next > serial && next <= limit) latest = other, serial = next;
  }
  return latest;
}

// The legacy stream and the blocking streams wait for each other.
void add_implicit_waits(const Stream& stream, std::vector<Mark>& after) {
  const Stream& legacy = stream->context->legacy_stream;
  for (const Stream& other : busy_streams)
    if (other->context == stream->context && stream->blocking && other->blocking &&
        (stream == legacy) != (other == legacy))
      after.push_back(end_of(other));
}

CUstream create_stream(unsigned flags, int priority) {
  require(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
  priority = std::min(0, std::max(priority, most_urgent));
  return streams.add(std::make_shared<CUstream_st>(&current_context(), flags == CU_STREAM_DEFAULT, priority));
}

Mark awaitable_end(CUstream handle) {
  Stream stream = stream_of(handle);
  forbid_if_capturing(*stream, "waiting");
  forbid_unsafe_call();
  std::vector<Mark> implicit;
  add_implicit_waits(stream, implicit);
  return stream->queue.empty() && !implicit.empty() ? submit(stream, nullptr) : end_of(stream);
}

}  // namespace

Stream stream_of(CUstream handle) {
  if (handle && handle != CU_STREAM_LEGACY) return streams.get(handle);
  CUctx_st& context = current_context();
  for (auto& [_, other] : streams.live)
    if (other->context == &context && other->blocking && other->capture)
      invalidate(*other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                 "the legacy stream is used while a blocking one captures");
  if (!context.legacy_stream) context.legacy_stream = std::make_shared<CUstream_st>(&context, true);
  return context.legacy_stream;
}

Mark submit(const Stream& stream, Work work, std::vector<Mark> after) {
  if (record(*stream, work)) return {};
  add_implicit_waits(stream, after);
  stream->queue.push_back({std::move(work), std::move(after), ++submissions});
  busy_streams.insert(stream);
  return end_of(stream);
}

bool reached(const Mark& mark) { return !mark.stream || mark.stream->done >= mark.count; }

// In half of all waits the other streams stand still, and in the rest their later work goes first.
void wait(const Mark& mark) {
  u64 limit = random_number() & 1 ? submissions : 0;
  while (!reached(mark)) {
    Stream other = overtaker(*mark.stream, limit);
    step(other ? other : mark.stream);
    yield_lock();
    check_sticky(current_context());
  }
}

void wait_for_context() {
  std::map<u64, Mark, std::greater<>> latest_first;
  for (const Stream& stream : busy_streams)
    if (stream->context == &current_context()) latest_first[stream->queue.back().serial] = end_of(stream);
  for (auto& [_, mark] : latest_first) wait(mark);
}

// Work is never ready when first asked, but each question moves it on.
void poll(const Mark& mark) {
  if (reached(mark)) return;
  step(mark.stream);
  throw Error{CUDA_ERROR_NOT_READY, ""};
}

}  // namespace driver

using namespace driver;

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  ENTRY(context, {
    if (least) *least = 0;
    if (greatest) *greatest = most_urgent;
  });
}

CUresult cuCtxSynchronize() {
  ENTRY(context, {
    for (auto& [_, stream] : streams.live)
      if (stream->context == &current_context()) forbid_if_capturing(*stream, "waiting for the context");
    wait_for_context();
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  ENTRY(context, { *stream = create_stream(flags, 0); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  LOGGED_ENTRY(std::to_string(priority), { *stream = create_stream(flags, priority); });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  ENTRY(context, { *priority = stream_of(stream)->priority; });
}
CUresult cuStreamDestroy(CUstream stream) {
  ENTRY(context, { streams.remove(stream); });
}
CUresult cuStreamSynchronize(CUstream stream) {
  ENTRY(context, { wait(awaitable_end(stream)); });
}
CUresult cuStreamQuery(CUstream stream) {
  ENTRY(context, { poll(awaitable_end(stream)); });
}
