#include "record/job/interface.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "record/job/attach.h"
#include "record/job/attached.h"

namespace stepscope {
namespace {

constexpr int kStepFromScript = 3;

// A thread that has one finds its writer without the call that a library's thread_local costs.
struct Seat {
  std::atomic<const void*> thread = nullptr;
  RingWriter* writer = nullptr;
};

// All that a fork must forget.
struct Process {
  pthread_once_t once = PTHREAD_ONCE_INIT;
  std::atomic<Ring*> ring = nullptr;
  std::atomic<int> step_source = 0;
  std::array<Seat, 256> seats;
};
constinit Process process;
constinit thread_local RingWriter* thread_writer = nullptr;
pthread_key_t thread_exit;

// Attaching waits for the first record, so that launchers and shells cost nothing.
Ring* OwnRing() {
  pthread_once(&process.once, [] {
    const int original_errno = errno;
    process.ring = Attach();
    errno = original_errno;
  });
  return process.ring;
}

Seat& SeatFor(const void* thread) {
  return process.seats[reinterpret_cast<Word>(thread) * 0x9E37'79B9'7F4A'7C15 >> 56];
}

[[gnu::noinline]] RingWriter* WriterWithoutSeat() {
  if (thread_writer != nullptr) return thread_writer;
  Ring* ring = OwnRing();
  if (ring == nullptr) return nullptr;
  thread_writer =
      new (std::nothrow) RingWriter(*ring, static_cast<std::uint32_t>(syscall(SYS_gettid)));
  pthread_setspecific(thread_exit, thread_writer);
  const void* const thread = __builtin_thread_pointer();
  Seat& seat = SeatFor(thread);
  if (const void* nobody = nullptr;
      thread_writer != nullptr && seat.thread.compare_exchange_strong(nobody, thread))
    seat.writer = thread_writer;
  return thread_writer;
}

inline RingWriter* WriterWithRoom(std::size_t text_bytes = 0) {
  const void* const thread = __builtin_thread_pointer();
  const Seat& seat = SeatFor(thread);
  RingWriter* own =
      seat.thread.load(std::memory_order_relaxed) == thread ? seat.writer : WriterWithoutSeat();
  return own != nullptr && own->Reserve(text_bytes) ? own : nullptr;
}

std::string_view TextOf(const char* text) { return text == nullptr ? "" : text; }
Word TokenOf(const void* address) { return reinterpret_cast<Word>(address) & kTokenMask; }

void EndStep(int source) {
  Ring* ring = OwnRing();
  if (ring == nullptr || source < process.step_source) return;
  // The two sources have each just ended the same step.
  const int before = process.step_source.exchange(source);
  if (before != 0 && before < source) return;
  SegmentHeader& header = ring->header();
  const Word now = ring->Now();
  const Word number = header.steps;
  if (RingWriter* writer = WriterWithRoom()) writer->Put(RecordKind::kStep, number, now);
  header.step_ends[number % SegmentHeader::kRecentSteps] = now;
  header.steps = number + 1;
}

// Tells the collector to copy the capture of a graph. A GPU's tracer reports from one thread.
void MarkCapture(std::string_view call, std::int64_t time) {
  const bool is_end = call.find("StreamEndCapture") != std::string_view::npos;
  if (!is_end && call.find("StreamBeginCapture") == std::string_view::npos) return;
  SegmentHeader& header = OwnRing()->header();
  header.capture_marks[header.capture_mark_count % SegmentHeader::kRecentCaptureMarks] =
      static_cast<Word>(time) << 1 | (is_end ? 1 : 0);
  ++header.capture_mark_count;
}

[[gnu::constructor]] void Load() {
  pthread_key_create(&thread_exit, [](void* own) {
    const void* thread = __builtin_thread_pointer();
    SeatFor(thread).thread.compare_exchange_strong(thread, nullptr);
    thread_writer = nullptr;
    delete static_cast<RingWriter*>(own);
  });
  pthread_atfork(nullptr, nullptr, [] {
    new (&process) Process;
    thread_writer = nullptr;
    pthread_setspecific(thread_exit, nullptr);
  });
  // Unlike atexit, this hears the exit code. The library is never unloaded.
  on_exit([](int code, void*) { stepscope_leave(code == 0); }, nullptr);
}

}  // namespace

Ring* AttachedRing() { return process.ring; }
RingWriter* AttachedWriterWithRoom() {
  return process.ring == nullptr ? nullptr : WriterWithRoom();
}

}  // namespace stepscope

using namespace stepscope;

void stepscope_begin(const char* name, const void* token) {
  const std::string_view text = TextOf(name);
  if (RingWriter* writer = WriterWithRoom(text.size())) {
    const Word first = writer->Name(text) | kNoText << 16 | kIsAnnotation << 32;
    writer->Put(RecordKind::kBegin, first, writer->Now(), TokenOf(token));
  }
}

void stepscope_begin_call(const StepscopeCall* call) {
  const std::string_view name = TextOf(call->name);
  RingWriter* writer = WriterWithRoom(name.size() + call->arguments_size);
  if (writer == nullptr) return;
  Word first = writer->Name(name) |
               ((call->is_annotation ? kIsAnnotation : 0) | (call->is_backward ? kIsBackward : 0))
                   << 32;
  first |=
      (call->arguments_size == 0 ? kNoText : writer->Text({call->arguments, call->arguments_size}))
      << 16;
  if (call->sequence < 0)
    return writer->Put(RecordKind::kBegin, first, writer->Now(), TokenOf(call->token));
  writer->Put(RecordKind::kNumbered, first, writer->Now(), TokenOf(call->token),
              static_cast<Word>(call->sequence) << 16 | (call->autograd_thread & 0xFFFF));
}

void stepscope_end(const void* token) {
  if (RingWriter* writer = WriterWithRoom())
    writer->Put(RecordKind::kEnd, TokenOf(token), writer->Now());
}

void stepscope_counter(const char* name, double value) {
  const std::string_view text = TextOf(name);
  if (RingWriter* writer = WriterWithRoom(text.size()))
    writer->Put(RecordKind::kCounter, writer->Text(text), writer->Now(),
                std::bit_cast<Word>(value));
}

void stepscope_step() { EndStep(kStepFromScript); }
void stepscope_infer_step(StepscopeStepSource source) { EndStep(source); }

void stepscope_dump() {
  if (Ring* ring = OwnRing()) ++ring->header().dumps_asked;
}

void stepscope_allocation(const StepscopeAllocation* allocation) {
  if (RingWriter* writer = WriterWithRoom()) {
    const Word device = static_cast<std::uint8_t>(allocation->device_type) |
                        static_cast<std::uint8_t>(allocation->device_index) << 8;
    writer->Put(RecordKind::kAllocation, device, writer->Now(),
                reinterpret_cast<Word>(allocation->address), allocation->bytes,
                allocation->total_allocated, allocation->total_reserved);
  }
}

void stepscope_activity(const StepscopeActivity* activity) {
  const std::string_view name = TextOf(activity->name), arguments = TextOf(activity->arguments),
                         category = TextOf(activity->category);
  if (RingWriter* writer = WriterWithRoom(name.size() + arguments.size() + category.size())) {
    Word first = writer->Text(name);
    first |= writer->Text(arguments) << 16;
    first |= writer->Text(category) << 32;
    writer->Put(RecordKind::kActivity, first, activity->start, activity->end,
                static_cast<Word>(activity->device) << 32 | activity->lane, activity->correlation);
    if (activity->device < 0) MarkCapture(name, activity->start);
  }
}

void stepscope_device(int id, const char* properties) {
  Ring* ring = OwnRing();
  std::array<Word, SegmentHeader::kDeviceWords> words{};
  if (ring == nullptr || static_cast<std::size_t>(id) >= SegmentHeader::kDevices) return;
  TextOf(properties).copy(reinterpret_cast<char*>(words.data()), sizeof words - 1);
  std::ranges::copy(words, ring->header().devices[id].begin());
}

void stepscope_dropped(std::uint64_t count) {
  if (Ring* ring = OwnRing()) ring->header().dropped += count;
}

std::uint64_t stepscope_steps() {
  Ring* ring = process.ring;
  return ring == nullptr ? 0 : ring->header().steps.load();
}

void stepscope_excuse_steps(std::uint64_t end) {
  if (Ring* ring = process.ring) ring->header().excused_steps = end;
}

void stepscope_place(std::int64_t rank, std::int64_t world_size) {
  if (Ring* ring = OwnRing()) {
    ring->header().rank = rank;
    ring->header().world_size = world_size;
  }
}

void stepscope_group(const char* entry) {
  Ring* ring = OwnRing();
  if (ring == nullptr) return;
  SegmentHeader& header = ring->header();
  const std::string_view text = TextOf(entry);
  if (header.group_bytes + text.size() >= header.groups.size()) return;
  std::size_t at = header.group_bytes.fetch_add(text.size() + 1);
  if (at + text.size() >= header.groups.size()) return;
  for (const char letter : text) header.groups[at++].store(letter, std::memory_order_relaxed);
  header.groups[at] = '\n';
}

void stepscope_leave(bool is_planned) {
  Ring* ring = process.ring;
  if (ring == nullptr) return;
  SegmentHeader& header = ring->header();
  if (header.ending == Ending::kUnknown) header.ending_ticks = ring->Now();
  if (header.ending != Ending::kFailed)
    header.ending = is_planned ? Ending::kPlanned : Ending::kFailed;
}
