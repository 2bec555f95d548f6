#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace stepscope::cupti {

// The program's JSON writer needs fmt, which must stay out of jobs.
class JsonObject {
 public:
  JsonObject& Integer(std::string_view key, std::int64_t value) {
    return Add(key, std::to_string(value));
  }
  JsonObject& Real(std::string_view key, double value) {
    std::array<char, 32> digits;  // Not printf, which follows the job's locale.
    char* end = std::to_chars(digits.begin(), digits.end(), static_cast<float>(value)).ptr;
    return Add(key, {digits.data(), end});
  }
  JsonObject& Extents(std::string_view key, int x, int y, int z) {
    return Add(key,
               '[' + std::to_string(x) + ", " + std::to_string(y) + ", " + std::to_string(z) + ']');
  }
  JsonObject& Text(std::string_view key, std::string_view value) {
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string quoted = "\"";
    for (const unsigned char byte : value) {
      if (byte < ' ' || byte == '"' || byte == '\\') {
        quoted += {'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]};
      } else {
        quoted += static_cast<char>(byte);
      }
    }
    return Add(key, quoted + '"');
  }
  [[nodiscard]] std::string Finish() const { return '{' + members_ + '}'; }

 private:
  JsonObject& Add(std::string_view key, std::string_view json) {
    members_.append(members_.empty() ? "\"" : ", \"").append(key).append("\": ").append(json);
    return *this;
  }

  std::string members_;
};

}  // namespace stepscope::cupti
