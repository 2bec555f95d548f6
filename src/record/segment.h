#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace stepscope {

// The memory that one process of a job shares with `stepscope record`: a header, then a ring of
// chunks. Each thread fills a chunk of its own and then takes over the oldest, so memory is fixed
// however many threads there are. The job only writes and the collector only reads.

using Word = std::uint64_t;
using SharedWord = std::atomic<Word>;

inline constexpr const char* kRecorderVariable = "STEPSCOPE_RECORDER";  // "SOCKET CHUNKS CLOCK"
inline constexpr Word kSegmentMagic = 0x5354'4550'0000'0003;  // Ends in the layout's version.

// The processor's counter costs half as much, but only the kernel knows whether it can be trusted.
inline Word ReadTicks([[maybe_unused]] bool uses_counter) {
#ifdef __x86_64__
  if (uses_counter) return __builtin_ia32_rdtsc();
#endif
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// A record's first word has its kind in the low byte. "Text" fields are 16 bits that say where in
// the same chunk a kText record is, so chunks can be read, and lost, one by one.
enum class RecordKind : std::uint8_t {
  kText = 1,    // size << 8; the bytes
  kThread,      // name << 8 | id << 32. Who wrote the records that follow.
  kBegin,       // name << 8 | arguments << 24 | flags << 40; ticks; token
  kNumbered,    // The same; sequence << 16 | autograd's thread
  kEnd,         // token << 8; ticks
  kCounter,     // name << 8; ticks; value
  kStep,        // number << 8; ticks. The end of a step.
  kAllocation,  // device type << 8 | index << 16; ticks; address; bytes; allocated; reserved
  kActivity,    // name << 8 | arguments << 24 | category << 40; start; end; device << 32 | lane;
                // correlation
  kCollection,  // generation << 8; start; end. Of Python's garbage.
};
inline constexpr Word kNoText = 0xFFFF;
inline constexpr Word kTokenMask = ~Word{0} >> 8;
inline constexpr Word kIsAnnotation = 1, kIsBackward = 2;
inline constexpr std::size_t kLongestText = 8192;

struct Chunk {
  static constexpr std::size_t kWords = 8192 - 8;
  enum Holder : Word { kNobody, kThread };

  SharedWord holder;
  SharedWord generation;    // Rises with each chunk taken. 0 while it is emptied, or never used.
  SharedWord used;          // Words of whole records.
  SharedWord closed_ticks;  // 0 while it may grow.
  SharedWord closed_generation;
  SharedWord records;  // Set on closing.
  alignas(64) std::array<SharedWord, kWords> words;
};

enum class Ending : Word { kUnknown, kPlanned, kFailed };

// Only the pages in use cost memory.
template <std::size_t kMost>
struct SegmentText {
  void Write(std::string_view text) {
    text = text.substr(0, kMost);
    for (std::size_t at = 0; at < text.size(); ++at)
      letters[at].store(text[at], std::memory_order_relaxed);
    size = text.size();
  }
  [[nodiscard]] std::string Read() const {
    return {letters.begin(), letters.begin() + std::min<Word>(size, kMost)};
  }

  SharedWord size;
  std::array<std::atomic<char>, kMost> letters;
};

struct alignas(4096) SegmentHeader {
  static constexpr std::size_t kRecentSteps = 1024, kDevices = 32, kDeviceWords = 64;
  static constexpr std::size_t kRecentCaptureMarks = 4096, kRecentWorkers = 256;

  [[nodiscard]] Chunk* chunks() { return reinterpret_cast<Chunk*>(this + 1); }
  [[nodiscard]] const Chunk* chunks() const { return reinterpret_cast<const Chunk*>(this + 1); }

  SharedWord magic;
  SharedWord start_ticks;
  SharedWord parent;  // The process may be gone before the collector can look.
  SharedWord generation;
  SharedWord horizon;  // Records before these ticks may be gone.
  SharedWord overwritten;
  SharedWord dropped;
  SharedWord dumps_asked;
  SharedWord world_size;  // 0 until the process has joined a group.
  SharedWord rank;

  std::atomic<Ending> ending;
  SharedWord ending_ticks;
  SharedWord steps;
  SharedWord excused_steps;  // Those before this one may be slow through our own doing.
  std::array<SharedWord, kRecentSteps> step_ends;  // Step n's is at n % kRecentSteps.
  std::array<std::array<SharedWord, kDeviceWords>, kDevices> devices;  // Texts that end in zero.
  // When captures of graphs began and ended: nanoseconds of the wall clock << 1 | is an end.
  SharedWord capture_mark_count;
  std::array<SharedWord, kRecentCaptureMarks> capture_marks;
  SharedWord intra_op_threads;  // 0 if unknown.
  SharedWord worker_count;
  std::array<SharedWord, kRecentWorkers> workers;  // Of data loaders: pid << 32 | number.
  SegmentText<1024> unobserved;                    // Why operators are not recorded.
  // Of an uncaught exception, outermost first. Lines of file, first line, function and line, with
  // tabs.
  SegmentText<1 << 16> raised_stack;
  SharedWord group_bytes;
  std::array<std::atomic<char>, 1 << 19> groups;  // Lines. Only the pages in use cost memory.
};

constexpr std::size_t SegmentBytes(std::size_t chunks) {
  return sizeof(SegmentHeader) + chunks * sizeof(Chunk);
}

}  // namespace stepscope
