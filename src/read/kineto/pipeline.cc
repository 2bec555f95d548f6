#include "read/kineto/pipeline.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/parallel.h"
#include "read/bytes/unpack_ahead.h"
#include "read/kineto/landmarks.h"
#include "read/kineto/numbers.h"

namespace stepscope {
namespace {

// Decompression is the bottleneck, and waking a sleeping thread takes about as long as
// decompressing a block. So the thread that is next in line stays awake for a while.
std::unique_lock<std::mutex> LockEagerly(std::mutex& mutex) {
  constexpr int kTries = 2000;
  for (int tries = 0; tries < kTries; ++tries) {
    if (mutex.try_lock()) return {mutex, std::adopt_lock};
    std::this_thread::yield();
  }
  return std::unique_lock(mutex);
}

class Pipeline {
 public:
  Pipeline(Source& source, RawForms& forms, Stitcher& stitcher, const ReadOptions& options)
      : source_(source),
        forms_(forms),
        stitcher_(stitcher),
        options_(options),
        unborn_blocks_(4 * options.threads) {}

  void Work() {
    try {
      EventScanner scanner(forms_, options_.path);
      while (std::unique_ptr<Block> block = TakeFreeBlock()) {
        // So far ahead that a thread rarely waits for what another is unpacking.
        UnpackAhead(source_, 2 * static_cast<std::size_t>(options_.threads) * options_.block_bytes);
        if (!Fetch(*block)) break;
        Scan(scanner, *block);
        Deliver(std::move(block));
      }
    } catch (...) {
      Stop();
      throw;
    }
  }

  [[nodiscard]] std::uint64_t stitched_bytes() const { return stitched_bytes_; }

 private:
  // Blocks are limited so that one slow thread cannot make the others pile up the file in memory.
  std::unique_ptr<Block> TakeFreeBlock() {
    std::unique_lock lock(mutex_);
    block_freed_.wait(lock, [&] { return stopped_ || !free_.empty() || unborn_blocks_ > 0; });
    if (stopped_) return nullptr;
    if (free_.empty()) {
      --unborn_blocks_;
      return std::make_unique<Block>();
    }
    std::unique_ptr<Block> block = std::move(free_.back());
    free_.pop_back();
    return block;
  }

  bool Fetch(Block& block) {
    const std::size_t capacity = options_.block_bytes;
    block.bytes.ResizeUnfilled(capacity + kPadding);
    const std::span<char> room(block.bytes.data(), capacity);

    std::unique_lock next_in_line(line_mutex_);
    std::unique_lock fetching = LockEagerly(fetch_mutex_);
    next_in_line.unlock();
    if (source_ended_) return false;
    const std::uint64_t offset = std::exchange(next_offset_, next_offset_ + capacity);
    std::size_t size = 0;
    if (source_.HasRandomAccess()) {
      fetching.unlock();
      size = source_.ReadAt(offset, room);
    } else {
      size = source_.Read(room);
    }
    if (size < capacity) source_ended_ = true;

    std::fill_n(room.data() + size, kPadding, '\0');
    block.stretch = {{room.data(), size}, offset, size < capacity};
    return true;
  }

  static void Scan(EventScanner& scanner, Block& block) {
    block.batch.Clear();
    block.first = block.last = FindNextEvent(block.stretch.text);
    if (block.first == std::string_view::npos) return;
    Stretch stretch = block.stretch.From(block.first);
    stretch.is_final = false;  // The end of the file is the stitcher's to judge.
    block.last += scanner.Scan(stretch, std::string_view::npos, block.batch).consumed;
  }

  // The thread that holds the next block in order stitches it and all that wait behind it.
  void Deliver(std::unique_ptr<Block> block) {
    std::unique_lock lock(mutex_);
    const std::uint64_t offset = block->stretch.offset;
    scanned_.emplace(offset, std::move(block));
    while (!stopped_ && !scanned_.empty() && scanned_.begin()->first == stitched_bytes_) {
      std::unique_ptr<Block> next = std::move(scanned_.extract(scanned_.begin()).mapped());
      lock.unlock();
      const bool wants_more = stitcher_.Add(*next);
      lock.lock();
      stitched_bytes_ += next->stretch.text.size();
      stopped_ |= !wants_more;
      free_.push_back(std::move(next));
      block_freed_.notify_all();
    }
  }

  void Stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    block_freed_.notify_all();
  }

  Source& source_;
  RawForms& forms_;
  Stitcher& stitcher_;
  const ReadOptions& options_;

  std::mutex line_mutex_;
  std::mutex fetch_mutex_;
  std::uint64_t next_offset_ = 0;
  std::atomic<bool> source_ended_ = false;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable block_freed_;
  int unborn_blocks_;
  std::vector<std::unique_ptr<Block>> free_;
  std::map<std::uint64_t, std::unique_ptr<Block>> scanned_;
  std::uint64_t stitched_bytes_ = 0;
  bool stopped_ = false;
};

}  // namespace

std::uint64_t ScanInParallel(Source& source, RawForms& forms, Stitcher& stitcher,
                             const ReadOptions& options) {
  Pipeline pipeline(source, forms, stitcher, options);
  ParallelFor(options.threads, static_cast<std::size_t>(options.threads),
              [&](std::size_t) { pipeline.Work(); });
  return pipeline.stitched_bytes();
}

}  // namespace stepscope
