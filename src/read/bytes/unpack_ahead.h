#pragma once

#include "read/bytes/source.h"

namespace stepscope {

// A stream that several threads can unpack, though only one reads it at a time.
class SharedUnpacking : public Source {
 public:
  // Lends the caller's thread to unpacking what Read will yield, until about `bytes` are ready or
  // under way. Any number of threads may call it, beside one in Read.
  virtual void UnpackAhead(std::size_t bytes) = 0;
};

// Does nothing for any other stream.
inline void UnpackAhead(Source& source, std::size_t bytes) {
  if (auto* const shared = dynamic_cast<SharedUnpacking*>(&source)) shared->UnpackAhead(bytes);
}

}  // namespace stepscope
