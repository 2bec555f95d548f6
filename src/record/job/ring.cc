#include "record/job/ring.h"

#include <sys/prctl.h>

#include <unistd.h>
#include <bit>

namespace stepscope {

static_assert(std::endian::native == std::endian::little);

Ring::Ring(SegmentHeader& header, std::size_t chunks, bool uses_counter)
    : header_(header), chunks_(chunks), uses_counter_(uses_counter) {
  header.start_ticks = Now();
  header.parent = getppid();
  header.magic = kSegmentMagic;
}

Chunk* Ring::Take() {
  for (std::size_t tries = 0; tries < 2 * chunks_; ++tries) {
    const Word generation = ++header_.generation;
    Chunk& chunk = header_.chunks()[(generation - 1) % chunks_];
    // A slow thread's chunk comes up again soon after it was closed, and still holds recent
    // records.
    if (chunk.generation != 0 && generation < chunk.closed_generation + chunks_ * 3 / 4) continue;
    Word holder = Chunk::kNobody;
    if (!chunk.holder.compare_exchange_strong(holder, Chunk::kThread)) continue;

    const Word lost = chunk.closed_ticks;
    for (Word horizon = header_.horizon; horizon < lost;)
      header_.horizon.compare_exchange_weak(horizon, lost);
    header_.overwritten += chunk.records.exchange(0);
    // A reader that sees any later store also sees the generation change, and discards its copy.
    chunk.generation = 0;
    chunk.used = 0;
    chunk.closed_ticks = 0;
    chunk.generation = generation;
    std::atomic_thread_fence(std::memory_order_release);
    return &chunk;
  }
  return nullptr;
}

void Ring::Close(Chunk& chunk) {
  chunk.closed_ticks = Now();
  chunk.closed_generation = header_.generation.load();
  chunk.holder = Chunk::kNobody;
}

void Ring::Park(Chunk& chunk) {
  for (std::atomic<Chunk*>& place : parked_) {
    if (Chunk* none = nullptr; place.compare_exchange_strong(none, &chunk)) return;
  }
  Close(chunk);
}

Chunk* Ring::TakeParked() {
  for (std::atomic<Chunk*>& place : parked_) {
    if (Chunk* chunk = place.exchange(nullptr)) return chunk;
  }
  return nullptr;
}

RingWriter::~RingWriter() {
  if (chunk_ == nullptr) return;
  chunk_->records += records_;
  used_ < Chunk::kWords / 2 ? ring_.Park(*chunk_) : ring_.Close(*chunk_);
}

bool RingWriter::NextChunk() {
  if (chunk_ != nullptr) {
    chunk_->records += records_;
    ring_.Close(*chunk_);
  }
  chunk_ = chunk_ == nullptr ? ring_.TakeParked() : nullptr;
  if (chunk_ == nullptr) chunk_ = ring_.Take();
  if (chunk_ == nullptr) {
    used_ = Chunk::kWords;
    ++ring_.header().dropped;
    return false;
  }
  used_ = chunk_->used;
  known_.fill(kNoText);
  by_address_.fill(kNoText);
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  Put(RecordKind::kThread, Text(name.data()) | Word{thread_} << 24);
  records_ = 0;
  return true;
}

}  // namespace stepscope
