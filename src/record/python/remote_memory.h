#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace stepscope::python {

// In the other process.
using Address = uint64_t;

struct AddressRange {
  Address start = 0;
  size_t size = 0;
};

template <typename T = Address>
[[nodiscard]] T Load(const char* bytes, size_t offset = 0) {
  T value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

class RemoteMemory {
 public:
  explicit RemoteMemory(pid_t process) : process_(process) {}

  // All or nothing.
  bool Read(AddressRange range, void* out);
  [[nodiscard]] std::optional<std::string> Bytes(AddressRange range);

  template <typename T = Address>
  [[nodiscard]] std::optional<T> Value(Address address) {
    T value;
    return Read({address, sizeof value}, &value) ? std::optional(value) : std::nullopt;
  }

  // Fills `local` from `remote`, pair by pair. Returns how many pairs were filled before one
  // failed.
  size_t ReadPairs(const iovec* local, const iovec* remote, size_t count);

  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] bool is_gone() const { return is_gone_; }
  // The errno with which the system refused the last read, or 0.
  [[nodiscard]] int refusal() const { return refusal_; }

 private:
  pid_t process_;
  bool is_gone_ = false;
  int refusal_ = 0;
};

// Copies of the ranges that a walk is expected to visit, fetched in one system call. That is
// cheaper than a call for each pointer, and leaves the other process less time to change them.
class MemoryCopy {
 public:
  explicit MemoryCopy(RemoteMemory& memory) : memory_(memory) {}

  void Clear();
  void Expect(AddressRange range);
  // In the order given.
  static void Fetch(std::initializer_list<MemoryCopy*> copies);

  // What was not expected is read now. Null if it cannot be read. Valid until the next call.
  [[nodiscard]] const char* At(AddressRange range);

 private:
  struct Piece {
    AddressRange range;
    size_t place = 0;  // In bytes_.
    bool is_read = false;
  };

  void JoinNeighbours();

  RemoteMemory& memory_;
  std::vector<Piece> pieces_;
  std::vector<char> bytes_;
  std::vector<char> unexpected_;
  std::vector<iovec> local_, remote_;
  std::vector<Piece*> fetched_;
};

}  // namespace stepscope::python
