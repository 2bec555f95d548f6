#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/big_vector.h"
#include "read/bytes/decoders.h"
#include "read/bytes/gzip_label.h"
#include "read/bytes/unpack_ahead.h"

namespace stepscope {
namespace {

// What one thread unpacks.
struct LabelledPart {
  enum class State : std::uint8_t { kUnpacking, kSound, kDoubtful };

  // Whether its label is true.
  [[nodiscard]] bool Unpack() {
    inflate_state inflating;  // Large, and filled by the library.
    isal_inflate_init(&inflating);
    inflating.next_in = reinterpret_cast<std::uint8_t*>(packed.data());
    inflating.avail_in = static_cast<std::uint32_t>(packed.size());
    inflating.next_out = reinterpret_cast<std::uint8_t*>(text.data());
    inflating.avail_out = static_cast<std::uint32_t>(text.size());
    return isal_inflate_stateless(&inflating) == ISAL_DECOMP_OK && inflating.avail_out == 0 &&
           inflating.avail_in == 0;
  }
  [[nodiscard]] std::string_view AsRead() const {
    return {packed.data(), packed.size() - kLastDeflateBlock.size()};
  }
  [[nodiscard]] std::string_view Text() const { return {text.data(), text.size()}; }

  std::string packed;  // With a last block of our own, at which the library stops.
  BigVector<char> text;
  std::size_t taken = 0;
  State state = State::kUnpacking;
};

// Bytes that were read too early, and then the rest of their stream.
class ResumedSource final : public Source {
 public:
  ResumedSource(std::string head, Source& rest) : head_(std::move(head)), rest_(rest) {}

  std::size_t Read(std::span<char> out) override {
    const std::size_t count = head_.copy(out.data(), out.size(), taken_);
    taken_ += count;
    return count + rest_.Read(out.subspan(count));
  }

 private:
  std::string head_;
  std::size_t taken_ = 0;
  Source& rest_;
};

// It judges nothing: the ordinary decoder takes over at the first part with anything unusual, or
// else for the member's end and checksum.
class GzipPartsSource final : public SharedUnpacking {
 public:
  explicit GzipPartsSource(std::unique_ptr<Source> source) : source_(std::move(source)) {
    input_taken_ = std::min(Input().size(), kBareGzipHeader.size());
  }

  std::size_t Read(std::span<char> out) override {
    std::size_t done = 0;
    while (done < out.size()) {
      if (ordinary_ != nullptr) return done + ordinary_->Read(out.subspan(done));
      if (current_ == nullptr || current_->taken == current_->text.size()) {
        if (current_ != nullptr) NoteProgress(current_->Text());
        TakeNextPart();
        continue;
      }
      const std::size_t count =
          current_->Text().copy(out.data() + done, out.size() - done, current_->taken);
      current_->taken += count;
      done += count;
    }
    return done;
  }

  void UnpackAhead(std::size_t bytes) override {
    std::unique_lock lock(mutex_);
    while (queue_.size() * GzipLabel::kMostText < bytes && UnpackPart(lock)) {
    }
  }

  [[nodiscard]] std::string Fault() const override {
    return ordinary_ == nullptr ? "" : ordinary_->Fault();
  }

 private:
  void NoteProgress(std::string_view text) {
    constexpr std::size_t kWindow = ISAL_DEF_HIST_SIZE;
    progress_.checksum = crc32_gzip_refl(
        progress_.checksum, reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
    progress_.size += static_cast<std::uint32_t>(text.size());
    std::string& window = progress_.window;
    window += text.substr(text.size() - std::min(text.size(), kWindow));
    window.erase(0, window.size() - std::min(window.size(), kWindow));
  }

  void TakeNextPart() {
    using enum LabelledPart::State;
    std::unique_lock lock(mutex_);
    if (current_ != nullptr) spare_.push_back(std::move(current_));
    if (queue_.empty()) UnpackPart(lock);
    unpacked_.wait(lock, [&] { return queue_.empty() || queue_.front()->state != kUnpacking; });
    if (!queue_.empty() && queue_.front()->state == kSound) {
      current_ = std::move(queue_.front());
      queue_.pop_front();
      return;
    }
    // The queue stays, since other threads may still be unpacking into it.
    has_ended_ = true;
    std::string unread;
    for (const auto& part : queue_) unread += part->AsRead();
    unread += std::string_view(input_).substr(input_taken_);
    ordinary_ = ResumeGzip(std::make_unique<ResumedSource>(std::move(unread), *source_),
                           std::move(progress_));
  }

  // Returns whether there was one. Lets go of the lock while it works.
  bool UnpackPart(std::unique_lock<std::mutex>& lock) {
    if (has_ended_) return false;
    const std::string_view input = Input();
    const std::optional<GzipLabel> label = GzipLabel::At(input);
    has_ended_ = !label || input.size() < GzipLabel::kBytes + label->packed;
    if (has_ended_) return false;
    if (spare_.empty()) spare_.push_back(std::make_unique<LabelledPart>());
    LabelledPart& part = *queue_.emplace_back(std::move(spare_.back()));
    spare_.pop_back();
    part.packed = input.substr(0, GzipLabel::kBytes + label->packed);
    input_taken_ += part.packed.size();
    part.packed += kLastDeflateBlock;
    part.text.reserve(label->text + 1);  // The library wants an address even for no text.
    part.text.ResizeUnfilled(label->text);
    part.taken = 0;
    part.state = LabelledPart::State::kUnpacking;
    lock.unlock();
    const bool is_sound = part.Unpack();
    lock.lock();
    part.state = is_sound ? LabelledPart::State::kSound : LabelledPart::State::kDoubtful;
    unpacked_.notify_all();
    return true;
  }

  // Enough for any part, unless the stream ends first.
  std::string_view Input() {
    constexpr std::size_t kLargestPart = GzipLabel::kBytes + GzipLabel::kMostPacked;
    if (input_.size() - input_taken_ < kLargestPart && !source_is_drained_) {
      input_.erase(0, std::exchange(input_taken_, 0));
      const std::size_t kept = input_.size();
      input_.resize(kept + kLargestPart);
      const std::size_t count = source_->Read({input_.data() + kept, kLargestPart});
      input_.resize(kept + count);
      source_is_drained_ = count < kLargestPart;
    }
    return std::string_view(input_).substr(input_taken_);
  }

  std::unique_ptr<Source> source_;

  // Only Read uses these three.
  std::unique_ptr<LabelledPart> current_;
  GzipProgress progress_;  // Up to `current_`.
  std::unique_ptr<Source> ordinary_;

  std::mutex mutex_;  // Guards all below, and `source_` until `has_ended_`.
  std::condition_variable unpacked_;
  std::deque<std::unique_ptr<LabelledPart>> queue_;
  std::vector<std::unique_ptr<LabelledPart>> spare_;
  std::string input_;
  std::size_t input_taken_ = 0;
  bool source_is_drained_ = false;
  bool has_ended_ = false;  // No more parts are taken.
};

}  // namespace

bool IsGzipInParts(std::string_view head) {
  return head.starts_with(kBareGzipHeader) && GzipLabel::At(head.substr(kBareGzipHeader.size()));
}

std::unique_ptr<Source> DecodeGzipParts(std::unique_ptr<Source> source) {
  return std::make_unique<GzipPartsSource>(std::move(source));
}

}  // namespace stepscope
