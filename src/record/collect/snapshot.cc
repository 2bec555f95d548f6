#include "record/collect/snapshot.h"

#include <algorithm>

namespace stepscope {

namespace {

Snapshot SnapshotOf(const SegmentHeader& header, std::size_t chunks, Word from, Word until,
                    bool copies) {
  std::vector<std::pair<Word, const Chunk*>> by_age;
  // Looking at a chunk that was never used would make the kernel allocate it.
  for (std::size_t index = 0; index < std::min<Word>(chunks, header.generation); ++index)
    by_age.emplace_back(header.chunks()[index].generation, &header.chunks()[index]);
  std::ranges::sort(by_age);

  Snapshot snapshot{.until = until};
  for (const auto& [generation, chunk] : by_age) {
    const Word closed = chunk->closed_ticks;
    if (generation == 0 || (closed != 0 && closed < from)) continue;
    Snapshot::Part part{closed == 0};
    const std::size_t used = std::min<Word>(chunk->used, Chunk::kWords);
    if (copies) {
      part.words.resize(used);
      for (std::size_t at = 0; at < used; ++at)
        part.words[at] = chunk->words[at].load(std::memory_order_relaxed);
    } else {
      static_assert(sizeof(SharedWord) == sizeof(Word));
      part.lent = {reinterpret_cast<const Word*>(chunk->words.data()), used};
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    if (chunk->generation == generation) snapshot.parts.push_back(std::move(part));
  }
  // Last, so that it covers the chunks that were taken over meanwhile.
  snapshot.horizon = header.horizon;
  snapshot.overwritten = header.overwritten;
  snapshot.dropped = header.dropped;
  for (const auto& device : header.devices) {
    std::array<Word, SegmentHeader::kDeviceWords + 1> words{};
    std::ranges::copy(device, words.begin());
    if (words[0] != 0) snapshot.devices.emplace_back(reinterpret_cast<const char*>(words.data()));
  }
  snapshot.groups.resize(std::min<Word>(header.group_bytes, header.groups.size()));
  std::copy_n(header.groups.begin(), snapshot.groups.size(), snapshot.groups.begin());
  snapshot.unobserved = header.unobserved.Read();
  return snapshot;
}

}  // namespace

Snapshot TakeSnapshot(const SegmentHeader& header, std::size_t chunks, Word from, Word until) {
  return SnapshotOf(header, chunks, from, until, true);
}

Snapshot BorrowSnapshot(std::shared_ptr<const SegmentHeader> segment, std::size_t chunks, Word from,
                        Word until) {
  Snapshot snapshot = SnapshotOf(*segment, chunks, from, until, false);
  snapshot.lender = std::move(segment);
  return snapshot;
}

}  // namespace stepscope
