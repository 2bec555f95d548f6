#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace stepscope::cupti {

// Remembers texts that are slow to make. A text stays valid until the next call.
class TextCache {
 public:
  template <typename Make>
  const char* Get(std::string_view key, const Make& make) {
    if (const auto known = texts_.find(key); known != texts_.end()) return known->second.c_str();
    if (texts_.size() == kCapacity) texts_.clear();  // Dynamic shapes bring new keys forever.
    return texts_.emplace(key, make()).first->second.c_str();
  }

  template <typename Make, std::size_t kSize>
  const char* Get(const std::array<std::int64_t, kSize>& key, const Make& make) {
    return Get({reinterpret_cast<const char*>(key.data()), sizeof key}, make);
  }

 private:
  static constexpr std::size_t kCapacity = 16'384;

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, std::string, Hash, std::equal_to<>> texts_;
};

template <typename... Integers>
std::array<std::int64_t, sizeof...(Integers)> Key(Integers... values) {
  return {static_cast<std::int64_t>(values)...};
}

}  // namespace stepscope::cupti
