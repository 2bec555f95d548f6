#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "record/python/layouts.h"
#include "record/python/remote_memory.h"

namespace stepscope::python {

// Bytes of the other process, and where they were.
struct RemoteBytes {
  Address start = 0;
  std::string bytes;
};

struct RemoteText {
  std::string utf8;  // Cut off if it is very long.
  RemoteBytes source;
};

// Reads str, int, dict and instances. Each gives null or 0 for what does not look like one.
class ObjectReader {
 public:
  ObjectReader(RemoteMemory& memory, const PythonLayout& layout)
      : memory_(memory), layout_(layout) {}

  [[nodiscard]] std::optional<RemoteText> TextAt(Address object);
  // Of an int below 2^64.
  [[nodiscard]] std::optional<uint64_t> UnsignedAt(Address object);
  [[nodiscard]] Address Item(Address dict, std::string_view key);
  [[nodiscard]] Address Item(Address dict, uint64_t key);
  // Of a module, or of an instance of a plain Python class.
  [[nodiscard]] Address Attribute(Address object, std::string_view name);

 private:
  using KeyTest = std::function<bool(Address)>;

  [[nodiscard]] Address PointerAt(Address address);
  [[nodiscard]] KeyTest EqualTo(std::string_view text);
  [[nodiscard]] Address FindInDict(Address dict, const KeyTest& is_key);
  // `values` is 0 if they are stored with the keys.
  [[nodiscard]] Address FindInKeys(Address keys, Address values, const KeyTest& is_key);

  RemoteMemory& memory_;
  const PythonLayout& layout_;
};

}  // namespace stepscope::python
