#include <zstd.h>

#include <algorithm>
#include <new>
#include <vector>

#include "read/bytes/decoders.h"

namespace stepscope {
namespace {

class ZstdSource final : public Source {
 public:
  explicit ZstdSource(std::unique_ptr<Source> source) : source_(std::move(source)) {
    if (!context_) throw std::bad_alloc();
    // Accept the long windows of `zstd --long`, which suit traces well.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);
  }

  std::size_t Read(std::span<char> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (!ended_ && output.pos < output.size) {
      if (input_.pos == input_.size) input_ = {buffer_.data(), source_->Read(buffer_), 0};
      const std::size_t before = output.pos;
      const std::size_t status = Advance(output);
      if (ZSTD_isError(status) != 0) {
        fault_ = std::string("the zstd stream is corrupt (") + ZSTD_getErrorName(status) + ")";
        ended_ = true;
      } else if (input_.size == 0 && output.pos == before) {
        if (inside_frame_) fault_ = "the zstd stream is cut off";
        ended_ = true;
      }
      inside_frame_ = status != 0;
    }
    return output.pos;
  }

  [[nodiscard]] std::string Fault() const override { return fault_; }

 private:
  // An error forgets whatever its call has unpacked. So a call gets one block or one header at
  // most, and nothing while the last block is still coming out.
  std::size_t Advance(ZSTD_outBuffer& output) {
    constexpr std::size_t kBlockHeader = 3;
    ZSTD_inBuffer part{input_.src, std::min(input_.size, input_.pos + portion_), input_.pos};
    const std::size_t wanted = ZSTD_decompressStream(context_.get(), &output, &part);
    input_.pos = part.pos;
    portion_ = output.pos == output.size ? 0 : std::max(wanted, kBlockHeader + 1) - kBlockHeader;
    return wanted;
  }

  std::unique_ptr<Source> source_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<char> buffer_ = std::vector<char>(ZSTD_DStreamInSize());
  ZSTD_inBuffer input_{};
  std::size_t portion_ = 1;
  bool inside_frame_ = false;
  bool ended_ = false;
  std::string fault_;
};

}  // namespace

std::unique_ptr<Source> DecodeZstd(std::unique_ptr<Source> source) {
  return std::make_unique<ZstdSource>(std::move(source));
}

}  // namespace stepscope
