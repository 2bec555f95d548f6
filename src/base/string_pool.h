#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace stepscope {

using StringId = std::uint32_t;

// Stores each distinct string once and numbers them in order of arrival. The empty string is 0.
// Views stay valid while the pool lives, also when it is moved.
class StringPool {
 public:
  StringPool() { Intern({}); }
  StringPool(const StringPool& other) {
    for (const std::string_view text : other.strings_) Intern(text);
  }
  StringPool(StringPool&&) = default;
  StringPool& operator=(const StringPool& other) { return *this = StringPool(other); }
  StringPool& operator=(StringPool&&) = default;
  ~StringPool() = default;

  StringId Intern(std::string_view text);
  [[nodiscard]] std::optional<StringId> Find(std::string_view text) const;
  std::string_view operator[](StringId id) const { return strings_[id]; }
  [[nodiscard]] std::size_t size() const { return strings_.size(); }

 private:
  static constexpr StringId kFree = ~StringId{0};
  struct Slot {
    StringId id = kFree;
    std::uint32_t hash = 0;
  };

  [[nodiscard]] std::size_t Probe(std::string_view text, std::uint32_t hash) const;
  std::string_view Store(std::string_view text);
  void Rehash();

  std::vector<std::string_view> strings_;
  std::vector<Slot> slots_;
  std::vector<std::unique_ptr<char[]>> blocks_;
  char* free_ = nullptr;
  std::size_t free_size_ = 0;
};

}  // namespace stepscope
