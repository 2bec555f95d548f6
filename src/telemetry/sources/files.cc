#include "telemetry/sources/files.h"

#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "process/system.h"

namespace stepscope {

std::string TextOf(const std::string& path) {
  return std::string(Trim(ReadSmallFile(path).value_or("")));
}

std::optional<double> NumberOf(const std::string& path) { return ParseReal(TextOf(path)); }

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::pair(name.size(), std::string_view(name));
  });
  return names;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Fields::Fields(std::string_view line) : words_(Split(line, ' ')) { std::erase(words_, ""); }

std::string_view Fields::Text(std::size_t index) const {
  return index < words_.size() ? words_[index] : "";
}

std::optional<double> Fields::Number(std::size_t index) const { return ParseReal(Text(index)); }

std::optional<double> NumberNamed(std::string_view text, std::string_view key) {
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(key) && Fields(line).Text(0) == key) return Fields(line).Number(1);
  }
  return std::nullopt;
}

}  // namespace stepscope
