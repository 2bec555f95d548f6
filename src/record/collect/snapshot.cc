#include "record/collect/snapshot.h"

#include <algorithm>

namespace stepscope {

Snapshot TakeSnapshot(const SegmentHeader& header, std::size_t chunks, Word from, Word until) {
  std::vector<std::pair<Word, const Chunk*>> by_age;
  // Looking at a chunk that was never used would make the kernel allocate it.
  for (std::size_t index = 0; index < std::min<Word>(chunks, header.generation); ++index)
    by_age.emplace_back(header.chunks()[index].generation, &header.chunks()[index]);
  std::ranges::sort(by_age);

  Snapshot snapshot{.until = until};
  for (const auto& [generation, chunk] : by_age) {
    const Word closed = chunk->closed_ticks;
    if (generation == 0 || (closed != 0 && closed < from)) continue;
    Snapshot::Part part{closed == 0, std::vector<Word>(std::min<Word>(chunk->used, Chunk::kWords))};
    for (std::size_t at = 0; at < part.words.size(); ++at)
      part.words[at] = chunk->words[at].load(std::memory_order_relaxed);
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

}  // namespace stepscope
