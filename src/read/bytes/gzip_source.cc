#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "read/bytes/decoders.h"

namespace stepscope {
namespace {

class GzipSource final : public Source {
 public:
  explicit GzipSource(std::unique_ptr<Source> source) : source_(std::move(source)) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  GzipSource(std::unique_ptr<Source> rest, GzipProgress progress) : GzipSource(std::move(rest)) {
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    state_.crc = progress.checksum;
    state_.total_out = progress.size;
    isal_inflate_set_dict(&state_, reinterpret_cast<std::uint8_t*>(progress.window.data()),
                          static_cast<std::uint32_t>(progress.window.size()));
  }

  std::size_t Read(std::span<char> out) override {
    state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state_.avail_out = static_cast<std::uint32_t>(out.size());
    while (!ended_ && state_.avail_out > 0) Advance();
    const std::size_t size = out.size() - state_.avail_out;
    return size + TakeHeldBack(out.subspan(size));
  }

  [[nodiscard]] std::string Fault() const override { return fault_; }

 private:
  void Advance() {
    // The library forgets a header's flags between calls, so it gets each header whole.
    constexpr std::size_t kLongHeader = 4096;
    if (state_.avail_in < (state_.block_state == ISAL_BLOCK_FINISH ? kLongHeader : 1)) Refill();
    const bool has_input = state_.avail_in > 0;
    if (state_.block_state == ISAL_BLOCK_FINISH) {
      // Tapes and some uploaders pad the last member with zeros.
      if (!has_input || *state_.next_in == 0) return End("");
      isal_inflate_reset(&state_);
      // At a corrupt match, the library hands over bytes from here that it has not written.
      std::ranges::fill(state_.tmp_out_buffer, 0);
      state_.crc_flag = ISAL_GZIP;
    }
    const std::uint32_t room = state_.avail_out;
    const int status = isal_inflate(&state_);
    if (status == ISAL_INCORRECT_CHECKSUM) return End("the gzip checksum does not match");
    if (status < 0) return End("the gzip stream is corrupt");
    if (!has_input && room == state_.avail_out && state_.block_state != ISAL_BLOCK_FINISH) {
      End("the gzip stream is cut off");
    }
  }

  // The library works up to 64 KiB ahead, and after a fault hands none of that over.
  std::size_t TakeHeldBack(std::span<char> out) {
    const std::size_t size = std::min<std::size_t>(
        out.size(), std::max(0, state_.tmp_out_valid - state_.tmp_out_processed));
    std::copy_n(state_.tmp_out_buffer + state_.tmp_out_processed, size, out.data());
    state_.tmp_out_processed += static_cast<std::int32_t>(size);
    return size;
  }

  void Refill() {
    const std::size_t kept = state_.avail_in;
    if (kept > 0) std::memmove(input_.data(), state_.next_in, kept);
    state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
    state_.avail_in =
        static_cast<std::uint32_t>(kept + source_->Read(std::span(input_).subspan(kept)));
  }

  void End(const char* fault) {
    ended_ = true;
    fault_ = fault;
  }

  std::unique_ptr<Source> source_;
  std::vector<char> input_ = std::vector<char>(std::size_t{64} << 10);
  inflate_state state_{};
  bool ended_ = false;
  std::string fault_;
};

}  // namespace

std::unique_ptr<Source> DecodeGzip(std::unique_ptr<Source> source) {
  return std::make_unique<GzipSource>(std::move(source));
}

std::unique_ptr<Source> ResumeGzip(std::unique_ptr<Source> rest, GzipProgress progress) {
  return std::make_unique<GzipSource>(std::move(rest), std::move(progress));
}

}  // namespace stepscope
