#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace stepscope {

// Appends a protobuf message's fields to a buffer. Ours because conda-forge has no protozero.
class ProtoMessage {
 public:
  explicit ProtoMessage(std::string& buffer) : buffer_(buffer) {}
  // A field of `parent`, which ends when this is destroyed.
  ProtoMessage(ProtoMessage& parent, int field) : buffer_(parent.buffer_) {
    AppendKey(field, kSized);
    start_ = buffer_.size();
    buffer_.append(kSizeBytes, 0);
  }
  ProtoMessage(const ProtoMessage&) = delete;
  ProtoMessage& operator=(const ProtoMessage&) = delete;
  ~ProtoMessage() {
    if (start_ == std::string::npos) return;
    std::size_t size = buffer_.size() - start_ - kSizeBytes;
    std::size_t at = start_;
    for (; size >= 0x80; size >>= 7) buffer_[at++] = static_cast<char>(size | 0x80);
    buffer_[at++] = static_cast<char>(size);
    buffer_.erase(at, start_ + kSizeBytes - at);
  }

  // For enums and the int and uint types.
  void AddInteger(int field, std::uint64_t value) {
    AppendKey(field, kVarint);
    AppendVarint(value);
  }
  void AddFixed(int field, std::uint64_t value) {
    AppendKey(field, kFixed64);
    for (int byte = 0; byte < 8; ++byte) buffer_ += static_cast<char>(value >> (8 * byte));
  }
  void AddReal(int field, double value) { AddFixed(field, std::bit_cast<std::uint64_t>(value)); }
  void AddText(int field, std::string_view text) {
    AppendKey(field, kSized);
    AppendVarint(text.size());
    buffer_ += text;
  }

 private:
  static constexpr int kVarint = 0, kFixed64 = 1, kSized = 2;
  static constexpr std::size_t kSizeBytes = 5;

  void AppendKey(int field, int type) { AppendVarint(field << 3 | type); }
  void AppendVarint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) buffer_ += static_cast<char>(value | 0x80);
    buffer_ += static_cast<char>(value);
  }

  std::string& buffer_;
  std::size_t start_ = std::string::npos;
};

}  // namespace stepscope
