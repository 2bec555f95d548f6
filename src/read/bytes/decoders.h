#pragma once

#include <bit>
#include <memory>

#include "read/bytes/source.h"

// Each yields all that can be recovered from a damaged stream and then reports a Fault.
namespace stepscope {

[[nodiscard]] std::unique_ptr<Source> DecodeGzip(std::unique_ptr<Source> source);
[[nodiscard]] std::unique_ptr<Source> DecodeZstd(std::unique_ptr<Source> source);
[[nodiscard]] std::unique_ptr<Source> DecodeUtf16(std::unique_ptr<Source> source,
                                                  std::endian order);

}  // namespace stepscope
