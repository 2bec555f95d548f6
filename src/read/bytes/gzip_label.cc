#include "read/bytes/gzip_label.h"

#include <cstdint>

namespace stepscope {
namespace {

constexpr std::uint64_t kLabelVersion = 1;
constexpr int kPaddingBits = 5;
constexpr int kSizeBits = 20;
constexpr std::string_view kNoStoredBytes = kLastDeflateBlock.substr(1);

}  // namespace

std::optional<GzipLabel> GzipLabel::At(std::string_view bytes) {
  if (bytes.size() < kBytes) return std::nullopt;
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < kBytes; at += kLastDeflateBlock.size()) {
    const auto first = static_cast<unsigned char>(bytes[at]);
    if ((first & 7) != 0 || !bytes.substr(at + 1).starts_with(kNoStoredBytes)) return std::nullopt;
    bits = bits << kPaddingBits | first >> 3;
  }
  constexpr std::uint64_t kSizeMask = (1 << kSizeBits) - 1;
  const GzipLabel label{bits >> kSizeBits & kSizeMask, bits & kSizeMask};
  if (bits >> 2 * kSizeBits != kLabelVersion || label.packed > kMostPacked ||
      label.text > kMostText)
    return std::nullopt;
  return label;
}

std::string GzipLabel::Bytes() const {
  const std::uint64_t bits = (kLabelVersion << kSizeBits | packed) << kSizeBits | text;
  std::string bytes;
  for (int shift = 2 * kSizeBits; shift >= 0; shift -= kPaddingBits) {
    bytes += static_cast<char>(bits >> shift << 3);
    bytes += kNoStoredBytes;
  }
  return bytes;
}

}  // namespace stepscope
