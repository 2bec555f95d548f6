#include "read/kineto/landmarks.h"

#include "base/text.h"
#include "read/kineto/json_string.h"
#include "read/kineto/text_search.h"

namespace stepscope {
namespace {

char NextAfter(std::string_view text, std::size_t at) {
  at = text.find_first_not_of(kSpace, at + 1);
  return at == kNotFound ? '\0' : text[at];
}

// Walks back from a key to the brace that opens its object. Braces in names, such as C++'s
// "{lambda()#1}", are told from real ones by what follows them.
std::size_t FindOpeningBrace(std::string_view text, std::size_t key, std::size_t floor) {
  int depth = 0;
  for (std::size_t at = key; at-- > floor;) {
    if (text[at] != '{' && text[at] != '}') continue;
    const char next = NextAfter(text, at);
    if (text[at] == '}') {
      const std::size_t after = text.find_first_not_of(", \n\r\t", at + 1);
      if (next == '}' || (next == ',' && text[after] == '"')) ++depth;
    } else if ((next == '"' || next == '}') && text[at - 1] != '"' && depth-- == 0) {
      return at;
    }
  }
  return kNotFound;
}

}  // namespace

// Every event has a phase, and nothing else in a trace has a key of that name.
std::size_t FindNextEvent(std::string_view text) {
  constexpr std::string_view kPhase = "\"ph\"";
  for (std::size_t floor = 1, key = 0; (key = text.find(kPhase, floor)) != kNotFound;
       floor = key + 1) {
    if (NextAfter(text, key + kPhase.size() - 1) != ':') continue;
    const std::size_t brace = FindOpeningBrace(text, key, floor);
    if (brace != kNotFound) return brace;
  }
  return kNotFound;
}

std::optional<bool> EndsEventList(std::string_view text, bool is_final) {
  constexpr std::size_t kLookahead = 256;
  const std::size_t next = text.find_first_not_of(", \n\r\t", 1);
  if (!is_final && (next == kNotFound || text.size() - next < kLookahead)) return std::nullopt;
  if (next == kNotFound) return true;
  const std::string_view rest = text.substr(next, kLookahead);
  // What is left of an event that lost its beginning can look like the end, but the list goes on.
  if (const std::size_t event = FindNextEvent(rest);
      event != kNotFound && Trim(rest.substr(0, event)).ends_with(','))
    return false;
  if (rest.front() == '"') return !IsEventKey(rest.substr(1, rest.find('"', 1) - 1));
  if (rest.front() == '}') return NextAfter(rest, 0) != ',' && NextAfter(rest, 0) != '}';
  return (rest.front() == '[' && NextAfter(rest, 0) == '{') || rest.front() == '\0';
}

std::size_t FindEndOfEventList(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('}', at)) != kNotFound;) {
    at = text.find_first_not_of(", \n\r\t", at + 1);
    if (at != kNotFound && text[at] == ']' && EndsEventList(text.substr(at), true) == true)
      return at;
  }
  return kNotFound;
}

}  // namespace stepscope
