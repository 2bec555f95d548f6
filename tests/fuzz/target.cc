#include "target.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/archive.h"
#include "base/text.h"

namespace stepscope {
namespace {

// The next run of digits or quoted text from a random place. Empty if there is none.
std::string_view SomeValue(std::string_view text, bool is_number, Random& random) {
  constexpr std::string_view kDigits = "0123456789.";
  const std::size_t colon = text.find(':', random() % text.size());
  const std::size_t start = text.find_first_of(is_number ? kDigits : "\"", colon);
  if (start == std::string_view::npos) return {};
  const std::size_t end =
      is_number ? text.find_first_not_of(kDigits, start) : text.find('"', start + 1);
  if (end == std::string_view::npos) return {};
  return text.substr(start, end - start + (is_number ? 0 : 1));
}

std::string OtherValue(std::string_view text, bool is_number, Random& random) {
  constexpr std::array kOddities = {"null", "true",  "[]",  "{}",     "[[]]", R"("")",
                                    "nan",  "1e308", "0.5", "1e-320", "4e15", R"("\ud800")"};
  const auto choice = random() % 8;
  if (choice == 0) return kOddities[random() % kOddities.size()];
  if (choice == 1 || (is_number && choice < 5)) return std::to_string(EdgyNumber(random));
  return std::string(SomeValue(text, is_number, random));
}

}  // namespace

void Check(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  fmt::print(stderr, "Broken promise: {}\n{}\n", promise, evidence);
  std::abort();
}

void CheckJson(std::string_view text) {
  // The library takes a zero byte for the end of its input.
  Check(!Contains(text, {"\0", 1}) && nlohmann::json::accept(text), "the output is JSON", text);
}

std::int64_t EdgyNumber(Random& random) {
  constexpr std::array kBits = {0, 0, 3, 8, 16, 31, 32, 41, 51, 52, 53, 60, 61, 62, 63, 63};
  const std::uint64_t size = (std::uint64_t{1} << kBits[random() % kBits.size()]) - random() % 3;
  return static_cast<std::int64_t>(random() % 4 == 0 ? 0 - size : size);
}

std::string LittleEndian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

void MutatePackedNumber(std::string& input, Random& random) {
  const auto goes_on = [&](std::size_t at) { return (input[at] & 0x80) != 0; };
  std::size_t first = random() % input.size();
  std::size_t last = first;
  while (first > 0 && goes_on(first - 1)) --first;
  while (last + 1 < input.size() && goes_on(last)) ++last;
  ArchiveWriter number;
  number(EdgyNumber(random));
  input.replace(first, last + 1 - first, number.bytes);
}

void MutateJson(std::string& text, Random& random) {
  if (random() % 4 == 0) {
    const std::vector<std::string_view> pieces = Split(text, '\n');
    std::vector<std::string> lines(pieces.begin(), pieces.end());
    const std::size_t from = random() % lines.size();
    if (random() % 2 == 0) lines.erase(lines.begin() + from);
    if (random() % 4 != 0)
      lines.emplace(lines.begin() + random() % (lines.size() + 1), pieces[from]);
    text = Join(lines, "\n");
    return;
  }
  const bool is_number = random() % 3 != 0;
  const std::string old(SomeValue(text, is_number, random));
  if (old.empty()) return;
  const std::string value = OtherValue(text, is_number, random);
  // Sums overflow, and ids still match, only if a value changes everywhere.
  const bool is_everywhere = random() % 3 == 0;
  std::size_t at = text.find(old, is_everywhere ? 0 : random() % text.size());
  if (at == std::string::npos) at = text.find(old);
  for (; at != std::string::npos; at = text.find(old, at + value.size())) {
    text.replace(at, old.size(), value);
    if (!is_everywhere) break;
  }
}

}  // namespace stepscope
