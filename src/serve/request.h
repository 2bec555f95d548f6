#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stepscope {

// The parameters of a request. Whatever is wrong with one is a UsageError that names it.
class Parameters {
 public:
  explicit Parameters(std::map<std::string, std::string> values) : values_(std::move(values)) {}

  // Empty if absent.
  [[nodiscard]] std::string Text(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> List(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> Instant(const std::string& name) const;
  // From 0 to `limit` - 1.
  [[nodiscard]] std::size_t Index(const std::string& name, std::size_t limit,
                                  std::optional<std::size_t> otherwise = std::nullopt) const;
  [[nodiscard]] std::vector<std::size_t> Indices(const std::string& name, std::size_t limit) const;

  // The same for requests that differ only in `ignored`.
  [[nodiscard]] std::string Key(std::initializer_list<std::string_view> ignored) const;

 private:
  std::map<std::string, std::string> values_;
};

struct Reply {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;  // The first is Content-Type.
  std::string body;
};

}  // namespace stepscope
