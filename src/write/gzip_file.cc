#include "write/gzip_file.h"

#include <isa-l/igzip_lib.h>

#include "base/error.h"

namespace stepscope {
namespace {

std::uint8_t* Bytes(const char* text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text));
}

}  // namespace

GzipFile::GzipFile(std::string path, bool replace)
    : file_(std::move(path), replace),
      stream_(std::make_unique<isal_zstream>()),
      workspace_(ISAL_DEF_LVL2_DEFAULT, 0),
      compressed_(std::size_t{256} << 10, 0) {
  isal_deflate_init(stream_.get());
  stream_->gzip_flag = IGZIP_GZIP;
  stream_->level = 2;
  stream_->level_buf = Bytes(workspace_.data());
  stream_->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
}

GzipFile::~GzipFile() = default;

void GzipFile::Compress(std::string_view bytes, bool is_last) {
  stream_->next_in = Bytes(bytes.data());
  stream_->avail_in = static_cast<std::uint32_t>(bytes.size());
  stream_->end_of_stream = is_last ? 1 : 0;
  do {
    stream_->next_out = Bytes(compressed_.data());
    stream_->avail_out = static_cast<std::uint32_t>(compressed_.size());
    if (isal_deflate(stream_.get()) != COMP_OK) throw Error("ISA-L failed to compress the output.");
    file_.Write({compressed_.data(), compressed_.size() - stream_->avail_out});
  } while (stream_->avail_in > 0 || stream_->avail_out == 0);
}

void GzipFile::Commit() {
  Compress("", true);
  file_.Commit();
}

}  // namespace stepscope
