#include "read/rocprof/csv_rows.h"

#include "base/text.h"

namespace stepscope {

bool CsvRows::Next() {
  const auto line_end = [&] {
    const std::string_view rest = window_.rest();
    return static_cast<std::size_t>(
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin());
  };
  std::size_t end = line_end();
  while (end + 1 >= window_.rest().size() && window_.Grow()) end = line_end();
  const std::string_view rest = window_.rest();
  if (rest.empty() || window_.is_oversized()) return false;
  line_ = rest.substr(0, end);
  has_line_end_ = end < rest.size();
  window_.Drop(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
  ++number_;
  return true;
}

bool CsvRows::Split(char separator, std::vector<std::string>& fields) const {
  constexpr std::size_t kMostFields = 4096;
  fields.assign(1, "");
  bool is_quoted = false;
  for (std::size_t at = 0; at < line_.size() && fields.size() <= kMostFields; ++at) {
    const char c = line_[at];
    std::string& field = fields.back();
    if (c == '"' && is_quoted) {
      const std::size_t next = line_.find_first_not_of(' ', at + 1);
      is_quoted = next != std::string_view::npos && line_[next] != separator;
      if (is_quoted) field += c;
      if (is_quoted && line_[at + 1] == '"') ++at;
    } else if (c == '"' && field.empty()) {
      is_quoted = true;
    } else if (c == separator && !is_quoted) {
      fields.emplace_back();
    } else if (c != ' ' || !field.empty()) {
      field += c;
    }
  }
  for (std::string& field : fields) field.resize(field.find_last_not_of(" \t") + 1);
  return !is_quoted;
}

}  // namespace stepscope
