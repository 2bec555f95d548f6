#include "write/gzip.h"

#include <isa-l/igzip_lib.h>

#include "base/error.h"
#include "base/output_file.h"

namespace stepscope {
namespace {

std::uint8_t* Bytes(const char* text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text));
}

}  // namespace

Gzip::Gzip(Output output)
    : output_(std::move(output)),
      stream_(std::make_unique<isal_zstream>()),
      workspace_(ISAL_DEF_LVL2_DEFAULT, 0),
      compressed_(std::size_t{256} << 10, 0) {
  isal_deflate_init(stream_.get());
  stream_->gzip_flag = IGZIP_GZIP;
  stream_->level = 2;
  stream_->level_buf = Bytes(workspace_.data());
  stream_->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
}

Gzip::~Gzip() = default;

void Gzip::Compress(std::string_view bytes, bool is_last) {
  stream_->next_in = Bytes(bytes.data());
  stream_->avail_in = static_cast<std::uint32_t>(bytes.size());
  stream_->end_of_stream = is_last ? 1 : 0;
  do {
    stream_->next_out = Bytes(compressed_.data());
    stream_->avail_out = static_cast<std::uint32_t>(compressed_.size());
    if (isal_deflate(stream_.get()) != COMP_OK) throw Error("ISA-L failed to compress the output.");
    output_({compressed_.data(), compressed_.size() - stream_->avail_out});
  } while (stream_->avail_in > 0 || stream_->avail_out == 0);
}

void WriteGzipFile(const std::string& path, bool replace,
                   const std::function<void(const Output&)>& fill) {
  OutputFile file(path, replace);
  Gzip gzip([&](std::string_view bytes) { file.Write(bytes); });
  fill([&](std::string_view text) { gzip.Write(text); });
  gzip.Finish();
  file.Commit();
}

}  // namespace stepscope
