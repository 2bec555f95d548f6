#include "write/gzip.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "read/bytes/gzip_label.h"

namespace stepscope {
namespace {

constexpr int kMostGzipThreads = 16;  // Nothing makes text quickly enough for more.

}  // namespace

Gzip::Gzip(Output output, int threads)
    : output_(std::move(output)),
      threads_(std::clamp(threads, 1, kMostGzipThreads)),
      filling_(std::make_unique<Batch>()) {}

Gzip::~Gzip() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Gzip::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, GzipLabel::kMostText - filling_->text.size());
    filling_->text += piece;
    bytes.remove_prefix(piece.size());
    if (filling_->text.size() < GzipLabel::kMostText) return;
    if (helpers_.size() + 1 < threads_) AddHelper();
    // Enough that no helper runs dry while the caller packs a batch itself.
    Submit(6 * helpers_.size());
  }
}

void Gzip::Finish() {
  Submit(0);
  output_(ending_.Bytes());
}

void Gzip::Submit(std::size_t most_left) {
  if (!std::exchange(has_header_, true)) output_(kBareGzipHeader);
  ending_.Add(filling_->text);
  if (spare_.empty()) spare_.push_back(std::make_unique<Batch>());
  std::unique_lock lock(mutex_);
  submitted_.push_back(std::exchange(filling_, std::move(spare_.back())));
  spare_.pop_back();
  ++unclaimed_;
  has_work_.notify_one();
  while (!submitted_.empty()) {
    if (submitted_.front()->is_packed) {
      Batch& batch = *spare_.emplace_back(std::move(submitted_.front()));
      submitted_.pop_front();
      lock.unlock();
      if (batch.failure) std::rethrow_exception(batch.failure);
      if (!batch.packed.empty()) output_(batch.packed);
      batch.text.clear();
      batch.packed.clear();
      batch.is_packed = false;
      lock.lock();
    } else if (submitted_.size() <= most_left) {
      return;
    } else if (unclaimed_ > 0) {
      PackNext(lock);
    } else {
      has_packed_.wait(lock, [&] { return submitted_.front()->is_packed; });
    }
  }
}

void Gzip::PackNext(std::unique_lock<std::mutex>& lock) {
  Batch& batch = *submitted_[submitted_.size() - unclaimed_--];
  lock.unlock();
  try {
    if (!batch.text.empty()) batch.packed = GzipPart(batch.text);
  } catch (...) {
    batch.failure = std::current_exception();
  }
  lock.lock();
  batch.is_packed = true;
  has_packed_.notify_one();
}

void Gzip::AddHelper() {
  try {
    helpers_.emplace_back([this] {
      std::unique_lock lock(mutex_);
      while (true) {
        has_work_.wait(lock, [&] { return is_stopping_ || unclaimed_ > 0; });
        if (is_stopping_) return;
        PackNext(lock);
      }
    });
  } catch (const std::system_error&) {
    threads_ = helpers_.size() + 1;  // The system allows no more.
  }
}

void WriteGzipFile(const std::string& path, bool replace, int threads,
                   const std::function<void(const Output&)>& fill) {
  OutputFile file(path, replace);
  Gzip gzip([&](std::string_view bytes) { file.Write(bytes); }, threads);
  fill([&](std::string_view text) { gzip.Write(text); });
  gzip.Finish();
  file.Commit();
}

}  // namespace stepscope
