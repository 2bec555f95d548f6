#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "read/bytes/source.h"

// Each yields all that can be recovered from a damaged stream and then reports a Fault.
namespace stepscope {

// How far a gzip member has been unpacked, at the start of one of its blocks.
struct GzipProgress {
  std::uint32_t checksum = 0;
  std::uint32_t size = 0;  // It wraps around.
  std::string window;      // The end of the text, to which later blocks may refer.
};

[[nodiscard]] std::unique_ptr<Source> DecodeGzip(std::unique_ptr<Source> source);
// `rest` begins with that block.
[[nodiscard]] std::unique_ptr<Source> ResumeGzip(std::unique_ptr<Source> rest,
                                                 GzipProgress progress);
// For a stream that IsGzipInParts. Yields what DecodeGzip does, but as far as its labels go,
// UnpackAhead lets several threads unpack it.
[[nodiscard]] std::unique_ptr<Source> DecodeGzipParts(std::unique_ptr<Source> source);
[[nodiscard]] bool IsGzipInParts(std::string_view head);
[[nodiscard]] std::unique_ptr<Source> DecodeZstd(std::unique_ptr<Source> source);
[[nodiscard]] std::unique_ptr<Source> DecodeUtf16(std::unique_ptr<Source> source,
                                                  std::endian order);

}  // namespace stepscope
