#include "read/kineto/json_string.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/utf8.h"
#include "read/kineto/text_search.h"

namespace stepscope {
namespace {

std::string_view SkipSpace(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  return text;
}

std::optional<char32_t> HexUnit(std::string_view escape) {
  if (escape.size() < 6 || !escape.starts_with("\\u")) return std::nullopt;
  unsigned unit = 0;
  const char* end = escape.data() + 6;
  return std::from_chars(escape.data() + 2, end, unit, 16).ptr == end
             ? std::optional<char32_t>(unit)
             : std::nullopt;
}

// The length of the JSON escape that `text` begins with, or 0 if it is not one.
std::size_t EscapeLength(std::string_view text) {
  if (text.size() >= 2 && Contains("\"\\/bfnrt", text.substr(1, 1))) return 2;
  return HexUnit(text) ? 6 : 0;
}

// One bad escape shows that the writer escapes nothing, so "C:\jobs\train" holds no tab.
bool HasBadEscape(std::string_view raw) {
  for (std::size_t at = 0; (at = raw.find('\\', at)) != kNotFound;) {
    const std::size_t length = EscapeLength(raw.substr(at));
    if (length == 0) return true;
    at += length;
  }
  return false;
}

std::size_t FindUnescapedQuote(std::string_view text) {
  std::size_t quote = text.find('"');
  for (std::size_t at = 0;
       quote != kNotFound && (at = text.substr(0, quote).find('\\', at)) != kNotFound;) {
    const std::size_t length = EscapeLength(text.substr(at));
    if (length == 0) break;
    at += length;
    if (at > quote) quote = text.find('"', at);
  }
  return quote;
}

enum class Fit : std::uint8_t { kNo, kWeak, kStrong };

// How well `after`, the text behind a quote, goes on as it would behind a closing one.
Fit FitOf(std::string_view after, JsonPlace place) {
  std::string_view rest = SkipSpace(after);
  if (place == JsonPlace::kKey) return rest.starts_with(':') ? Fit::kStrong : Fit::kNo;
  const bool has_comma = rest.starts_with(',');
  if (has_comma) rest = SkipSpace(rest.substr(1));
  if (rest.starts_with(place == JsonPlace::kElement ? ']' : '}')) {
    rest = SkipSpace(rest.substr(1));
    return rest.empty() || Contains(",]}{", rest.substr(0, 1)) ? Fit::kStrong : Fit::kNo;
  }
  if (place == JsonPlace::kElement) {
    return has_comma && !rest.empty() && Contains("\"[{-0123456789", rest.substr(0, 1)) ? Fit::kWeak
                                                                                        : Fit::kNo;
  }
  if (!rest.starts_with('"')) return Fit::kNo;
  if (KeyLength(rest) == 0) return has_comma ? Fit::kWeak : Fit::kNo;
  const bool expected =
      place == JsonPlace::kMember || IsEventKey(rest.substr(1, rest.find('"', 1) - 1));
  return has_comma && expected ? Fit::kStrong : Fit::kWeak;
}

std::size_t GuessClosingQuote(std::string_view text, JsonPlace place, Quoting quoting) {
  bool paired = true;
  int open_brackets = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') ++open_brackets;
    if (c == ')' || c == ']' || c == '}') --open_brackets;
    if (c != '"') continue;
    const Fit fit = FitOf(text.substr(at + 1), place);
    const bool balanced = paired || open_brackets <= 0 || quoting == Quoting::kFirstFit;
    if (fit == Fit::kStrong ? balanced : fit == Fit::kWeak && paired) return at;
    paired = !paired;
  }
  return kNotFound;
}

// Removes one valid escape from the front of `raw`.
char32_t TakeEscape(std::string_view& raw) {
  if (const std::optional<char32_t> unit = HexUnit(raw)) {
    raw.remove_prefix(6);
    const char32_t low = HexUnit(raw).value_or(0);
    if (!IsHighSurrogate(*unit) || !IsLowSurrogate(low)) return *unit;
    raw.remove_prefix(6);
    return JoinSurrogates(*unit, low);
  }
  const char letter = raw[1];
  raw.remove_prefix(2);
  const std::size_t control = std::string_view("bfnrt").find(letter);
  return static_cast<char32_t>(control == kNotFound ? letter : "\b\f\n\r\t"[control]);
}

}  // namespace

std::size_t FindClosingQuote(std::string_view text, JsonPlace place, Quoting quoting) {
  return quoting == Quoting::kAsWritten ? FindUnescapedQuote(text)
                                        : GuessClosingQuote(text, place, quoting);
}

FlawSet DecodeString(std::string_view raw, std::string& out) {
  unsigned char unusual = 0;  // No early exit, so that the compiler vectorises the loop.
  for (const char c : raw) {
    unusual |= static_cast<unsigned char>(static_cast<int>(static_cast<signed char>(c) < ' ') |
                                          static_cast<int>(c == '"') | static_cast<int>(c == '\\'));
  }
  out.clear();
  if (unusual == 0) {
    out += raw;
    return 0;
  }

  FlawSet flaws = HasBadEscape(raw) ? Bit(Flaw::kBackslash) : 0;
  const bool escapes = flaws == 0;
  while (!raw.empty()) {
    if (raw.front() == '"') flaws |= Bit(Flaw::kQuote);
    if (static_cast<unsigned char>(raw.front()) < ' ') flaws |= Bit(Flaw::kControlCharacter);
    const std::optional<char32_t> code =
        escapes && raw.front() == '\\' ? TakeEscape(raw) : TakeCodePoint(raw);
    if (!code || IsHighSurrogate(*code) || IsLowSurrogate(*code)) flaws |= Bit(Flaw::kInvalidUtf8);
    AppendUtf8(out, code.value_or(kReplacementCharacter));
  }
  return flaws;
}

std::size_t KeyLength(std::string_view text) {
  constexpr std::size_t kLongestKey = 128;
  if (!text.starts_with('"')) return 0;
  const std::size_t quote = text.substr(0, kLongestKey).find_first_of("\"\n", 1);
  if (quote == kNotFound || quote == 1 || text[quote] != '"' || text[1] == ',') return 0;
  const std::string_view rest = SkipSpace(text.substr(quote + 1));
  return rest.starts_with(':') ? text.size() - rest.size() + 1 : 0;
}

bool IsEventKey(std::string_view key) {
  return IsAnyOf(key, {"ph", "cat", "name", "pid", "tid", "ts", "dur", "args", "id", "s", "bp"});
}

}  // namespace stepscope
