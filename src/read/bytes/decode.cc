#include <algorithm>
#include <atomic>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "read/bytes/decoders.h"
#include "read/bytes/unpack_ahead.h"
#include "read/limits.h"

namespace stepscope {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = 512;

// Shows a stream's first bytes and still yields them, since a pipe cannot be rewound.
class PeekedSource final : public SharedUnpacking {
 public:
  // `packed` is the outermost layer, if `source` unpacks it.
  explicit PeekedSource(std::unique_ptr<Source> source, const PeekedSource* packed = nullptr)
      : source_(std::move(source)), packed_(packed), head_(kHeadBytes, '\0') {
    head_.resize(source_->Read(head_));
  }

  [[nodiscard]] std::string_view head() const { return head_; }

  std::size_t Read(std::span<char> out) override {
    const std::size_t count = head_.copy(out.data(), out.size());
    head_.erase(0, count);
    const std::size_t size = count + source_->Read(out.subspan(count));
    bytes_read_ += size;
    if (packed_ != nullptr)
      CheckExpansion(bytes_read_,
                     std::min(packed_->bytes_read_.load(), packed_->source_->MostStoredBytes()));
    return size;
  }
  void UnpackAhead(std::size_t bytes) override { stepscope::UnpackAhead(*source_, bytes); }
  [[nodiscard]] bool HasRandomAccess() const override { return source_->HasRandomAccess(); }
  std::size_t ReadAt(std::uint64_t offset, std::span<char> out) override {
    return source_->ReadAt(offset, out);
  }
  [[nodiscard]] std::string Fault() const override { return source_->Fault(); }

 private:
  std::unique_ptr<Source> source_;
  const PeekedSource* packed_;
  std::string head_;
  std::atomic<std::uint64_t> bytes_read_ = 0;  // The layer above asks while others unpack ahead.
};

bool IsZstd(std::string_view head) {
  // Parallel compressors begin with a skippable frame.
  return head.starts_with("\x28\xB5\x2F\xFD") ||
         (head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18");
}

// JSON begins with ASCII, so even without a byte order mark every other byte is zero.
std::optional<std::endian> Utf16Order(std::string_view head) {
  if (head.size() < 4) return std::nullopt;
  if (head.starts_with("\xFF\xFE") || (head[0] != 0 && head[1] == 0 && head[3] == 0))
    return std::endian::little;
  if (head.starts_with("\xFE\xFF") || (head[0] == 0 && head[1] != 0 && head[2] == 0))
    return std::endian::big;
  return std::nullopt;
}

}  // namespace

bool IsArchive(std::string_view head) {
  constexpr std::size_t kTarMagicAt = 257;
  // What torch.save writes is a zip too, and often lies beside the traces.
  if (head.starts_with("PK\x03\x04")) return !Contains(head, "/data.pkl");
  return head.size() == kHeadBytes && (head.substr(kTarMagicAt).starts_with("ustar\0"sv) ||
                                       head.substr(kTarMagicAt).starts_with("ustar  \0"sv));
}

void CheckExpansion(std::uint64_t unpacked_bytes, std::uint64_t packed_bytes) {
  if (unpacked_bytes > kFreeUnpackedBytes + kMaxExpansion * packed_bytes)
    throw ExpansionError(
        "unpacks to over 500 times its size, which no real trace does. If you trust it, unpack "
        "it first.");
}

Decoded Decode(std::unique_ptr<Source> source) {
  auto peeked = std::make_unique<PeekedSource>(std::move(source));
  const PeekedSource* const packed = peeked.get();
  // Twice, because a trace that PyTorch compressed is easily compressed again.
  for (int layer = 0; layer < 2; ++layer) {
    if (IsGzipInParts(peeked->head())) {
      peeked = std::make_unique<PeekedSource>(DecodeGzipParts(std::move(peeked)), packed);
    } else if (peeked->head().starts_with("\x1F\x8B")) {
      peeked = std::make_unique<PeekedSource>(DecodeGzip(std::move(peeked)), packed);
    } else if (IsZstd(peeked->head())) {
      peeked = std::make_unique<PeekedSource>(DecodeZstd(std::move(peeked)), packed);
    }
  }
  if (std::string head(peeked->head()); IsArchive(head))
    return {std::move(peeked), std::move(head)};
  if (StartsWithAny(peeked->head(), {"BZh", "\xFD\x37zXZ"}))
    throw Error(
        "is compressed with bzip2 or xz. Unpack it first; only gzip, zstd, tar and zip are read "
        "directly.");
  if (StartsWithAny(peeked->head(), {"\xFF\xFE\0\0"sv, "\0\0\xFE\xFF"sv})) {
    throw Error("is UTF-32 text. Convert it to UTF-8, for example with iconv.");
  }
  if (const auto order = Utf16Order(peeked->head()))
    peeked = std::make_unique<PeekedSource>(DecodeUtf16(std::move(peeked), *order));
  std::string head(peeked->head());
  return {std::move(peeked), std::move(head)};
}

}  // namespace stepscope
