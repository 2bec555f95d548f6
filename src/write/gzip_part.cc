#include "write/gzip_part.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "read/bytes/gzip_label.h"

namespace stepscope {
namespace {

struct Deflater {
  isal_zstream stream;
  std::array<std::uint8_t, ISAL_DEF_LVL1_SMALL> workspace;
  std::array<std::uint8_t, GzipLabel::kMostPacked> packed;
};

}  // namespace

std::string GzipPart(std::string_view text) {
  const auto deflater = std::make_unique<Deflater>();
  isal_zstream& stream = deflater->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;           // Higher levels make traces no smaller.
  stream.flush = FULL_FLUSH;  // So that it ends with a whole byte.
  stream.level_buf = deflater->workspace.data();
  stream.level_buf_size = static_cast<std::uint32_t>(deflater->workspace.size());
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  stream.avail_in = static_cast<std::uint32_t>(text.size());
  stream.next_out = deflater->packed.data();
  stream.avail_out = static_cast<std::uint32_t>(deflater->packed.size());
  if (isal_deflate_stateless(&stream) != COMP_OK)
    throw Error("ISA-L failed to compress the output.");
  std::string part = GzipLabel{stream.total_out, text.size()}.Bytes();
  part.append(reinterpret_cast<const char*>(deflater->packed.data()), stream.total_out);
  return part;
}

void GzipEnding::Add(std::string_view text) {
  checksum_ =
      crc32_gzip_refl(checksum_, reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  size_ += static_cast<std::uint32_t>(text.size());
}

std::string GzipEnding::Bytes() const {
  std::string bytes(kLastDeflateBlock);
  for (const std::uint32_t number : {checksum_, size_}) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

}  // namespace stepscope
