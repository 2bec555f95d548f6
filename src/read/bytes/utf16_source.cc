#include <utility>
#include <vector>

#include "base/utf8.h"
#include "read/bytes/decoders.h"

namespace stepscope {
namespace {

class Utf16Source final : public Source {
 public:
  Utf16Source(std::unique_ptr<Source> source, std::endian order)
      : source_(std::move(source)), low_byte_(order == std::endian::little ? 0 : 1) {}

  std::size_t Read(std::span<char> out) override {
    std::size_t done = 0;
    while (done < out.size() && (taken_ < text_.size() || Refill())) {
      const std::size_t count = text_.copy(out.data() + done, out.size() - done, taken_);
      taken_ += count;
      done += count;
    }
    return done;
  }

  [[nodiscard]] std::string Fault() const override { return source_->Fault(); }

 private:
  bool Refill() {
    text_.clear();
    taken_ = 0;
    const std::size_t size = source_->Read(input_);
    for (std::size_t at = 0; at + 1 < size; at += 2) {
      const auto byte = [&](std::size_t index) {
        return char32_t{static_cast<unsigned char>(input_[at + index])};
      };
      Append(byte(low_byte_) | byte(1 - low_byte_) << 8);
    }
    return size > 0;
  }

  void Append(char32_t unit) {
    const char32_t high = std::exchange(high_, 0);
    if (high != 0 && IsLowSurrogate(unit)) return AppendUtf8(text_, JoinSurrogates(high, unit));
    // A lone surrogate becomes an invalid byte, which the scanner mends and reports.
    if (high != 0) text_ += '\xFF';
    if (IsHighSurrogate(unit)) {
      high_ = unit;
    } else if (IsLowSurrogate(unit)) {
      text_ += '\xFF';
    } else {
      AppendUtf8(text_, unit);
    }
  }

  std::unique_ptr<Source> source_;
  std::size_t low_byte_;
  std::vector<char> input_ = std::vector<char>(std::size_t{64} << 10);
  std::string text_;
  std::size_t taken_ = 0;
  char32_t high_ = 0;
};

}  // namespace

std::unique_ptr<Source> DecodeUtf16(std::unique_ptr<Source> source, std::endian order) {
  return std::make_unique<Utf16Source>(std::move(source), order);
}

}  // namespace stepscope
