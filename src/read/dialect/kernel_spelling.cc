#include "read/dialect/kernel_spelling.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "read/dialect/demangle.h"

namespace stepscope {
namespace {

bool TakeSpelling(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

std::string_view TakeLiteralDigits(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("-0123456789"));
  rest.remove_prefix(digits.size());
  return digits;
}

// Each of these appends the other spelling of what `rest` begins with, if it knows it.

bool RespellWord(std::string_view& rest, std::string& out) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"(bool)0", "false"},
      {"(bool)1", "true"},
      {"<unnamed>", "(anonymous namespace)"},
      {"[lambda(", "{lambda("},
      {"operator ()", "operator()"},
      {" *", "*"},
      {" &", "&"}};
  for (const auto& [theirs, ours] : kWords) {
    if (!TakeSpelling(rest, theirs)) continue;
    out += ours;
    return true;
  }
  return false;
}

bool RespellNumber(std::string_view& rest, std::string& out) {
  constexpr std::pair<std::string_view, std::string_view> kSuffixes[] = {
      {"(int)", ""},         {"(unsigned int)", "u"},         {"(long)", "l"},
      {"(long long)", "ll"}, {"(unsigned long long)", "ull"}, {"(unsigned long)", "ul"}};
  for (const auto& [cast, suffix] : kSuffixes) {
    std::string_view after = rest;
    if (!TakeSpelling(after, cast)) continue;
    const std::string_view digits = TakeLiteralDigits(after);
    if (digits.empty()) return false;
    out.append(digits).append(suffix);
    rest = after;
    return true;
  }
  return false;
}

bool RespellLambdaNumber(std::string_view& rest, std::string& out) {
  std::string_view after = rest;
  if (!TakeSpelling(after, " (instance ")) return false;
  const std::string_view digits = TakeLiteralDigits(after);
  if (!TakeSpelling(after, ")]")) return false;
  out.append("#").append(digits).append("}");
  rest = after;
  return true;
}

}  // namespace

std::string RespellNsightKernel(std::string_view name) {
  std::string out;
  while (!name.empty()) {
    if (RespellWord(name, out) || RespellNumber(name, out) || RespellLambdaNumber(name, out))
      continue;
    out += name.front();
    name.remove_prefix(1);
  }
  return out;
}

std::string KernelIdentity(std::string_view name) {
  // PyTorch's profiler leaves some names mangled.
  const std::optional<std::string> demangled = Demangle(name);
  if (demangled && demangled->ends_with(')')) name = *demangled;
  if (!name.ends_with(')') || !ContainsAny(name, {"::", "<"})) return std::string(name);
  std::string identity;
  int depth = 0;
  while (!name.empty()) {
    const char c = name.front();
    const bool starts_word = identity.empty() || identity.back() == '<' || identity.back() == ',';
    if (depth == 0 && starts_word && TakeSpelling(name, "void ")) continue;
    depth += c == '(' ? 1 : 0;
    if (depth == 0 && c != ' ') identity += c;
    depth = std::max(0, depth - (c == ')' ? 1 : 0));
    name.remove_prefix(1);
  }
  return identity;
}

}  // namespace stepscope
