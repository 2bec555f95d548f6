// Threads come, go and lap a small ring while it is copied. No copy may hold a torn chunk.

#include <cstdio>
#include <thread>

#include "memory.h"
#include "record/collect/snapshot.h"

namespace stepscope {
namespace {

constexpr Word kScramble = 0x9E37'79B9'7F4A'7C15;

void Write(Ring& ring, std::uint32_t thread, Word count) {
  RingWriter writer(ring, thread);
  for (Word number = 1; number <= count; ++number) {
    if (writer.Reserve()) writer.Put(RecordKind::kStep, number, number * kScramble + thread);
  }
}

// Each thread's records count up, and bear its id.
bool IsSound(const std::vector<Word>& words, Word& checked) {
  Word thread = 0, last = 0;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const Word first = words[at] >> 8;
    const auto kind = static_cast<RecordKind>(words[at]);
    if (kind == RecordKind::kText) {
      at += (first + 7) / 8;
    } else if (kind == RecordKind::kThread) {
      thread = first >> 24;
      last = 0;
    } else if (++at == words.size() || words[at] != first * kScramble + thread ||
               (last != 0 && first != last + 1)) {
      return false;
    } else {
      last = first;
      ++checked;
    }
  }
  return true;
}

int Race() {
  TestSegment segment(12);
  std::atomic<int> running = 3;
  std::vector<std::jthread> threads(3);
  for (std::uint32_t lane = 0; lane < 3; ++lane) {
    threads[lane] = std::jthread([&, lane] {
      for (std::uint32_t life = 0; life < 60; ++life)
        Write(segment.ring, lane * 100 + life, life % 3 == 0 ? 40'000 : 50);
      --running;
    });
  }
  Word checked = 0;
  for (bool is_last = false; !is_last;) {
    is_last = running == 0;
    for (const Snapshot::Part& part : TakeSnapshot(segment.header, segment.chunks, 0, 0).parts) {
      if (IsSound(part.words, checked)) continue;
      std::puts("A copy holds a torn chunk.");
      return 1;
    }
  }
  return checked > 0 && segment.header.overwritten > 0 ? 0 : 1;
}

}  // namespace
}  // namespace stepscope

int main() { return stepscope::Race(); }
