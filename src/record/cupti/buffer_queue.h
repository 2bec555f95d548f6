#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace stepscope::cupti {

struct Buffer {
  // About a thousand launches. CUPTI holds back a buffer until all of its work has ended, so a
  // larger one would delay records, and lose more in a crash.
  static constexpr std::size_t kCapacity = 256 << 10;

  struct Free {
    void operator()(std::uint8_t* memory) const { std::free(memory); }
  };
  [[nodiscard]] std::span<std::uint8_t> Records() const { return {bytes.get(), size}; }

  std::unique_ptr<std::uint8_t, Free> bytes;
  std::size_t size;
};

// Carries full buffers from whichever thread CUPTI returns them on to the one that decodes them.
// Nothing is called under its lock: CUPTI holds locks of its own while it calls us.
class BufferQueue {
 public:
  BufferQueue() { buffers_.reserve(kMostBuffers); }

  // Leaves the buffer with the caller if too many are waiting. Never allocates.
  [[nodiscard]] bool TryPush(Buffer& buffer) {
    const std::lock_guard lock(mutex_);
    if (buffers_.size() == kMostBuffers) return false;
    buffers_.push_back(std::move(buffer));
    changed_.notify_one();
    return true;
  }

  [[nodiscard]] std::vector<Buffer> TakeAll() {
    const std::lock_guard lock(mutex_);
    std::vector<Buffer> taken(std::move_iterator(buffers_.begin()),
                              std::move_iterator(buffers_.end()));
    buffers_.clear();
    return taken;
  }

  // Returns early once a buffer has come. False once the queue is closed.
  [[nodiscard]] bool WaitUntil(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [&] { return is_closed_ || !buffers_.empty(); });
    return !is_closed_;
  }

  // Ends the waiting. Buffers are still accepted.
  void Close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_one();
  }

 private:
  static constexpr std::size_t kMostBuffers = 128;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Buffer> buffers_;
  bool is_closed_ = false;
};

}  // namespace stepscope::cupti
