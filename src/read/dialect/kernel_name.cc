#include "read/dialect/kernel_name.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "base/text.h"
#include "read/dialect/demangle.h"

namespace stepscope {
namespace {

bool IsIdentifierPart(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The template argument that says what a generic kernel computes. The last one is the innermost.
std::string_view TellingArgument(std::string_view arguments) {
  std::string_view telling;
  for (const char* at = arguments.begin(); at != arguments.end();) {
    const char* first = std::find_if(at, arguments.end(), IsIdentifierPart);
    at = std::find_if_not(first, arguments.end(), IsIdentifierPart);
    const std::string_view word(first, static_cast<std::size_t>(at - first));
    if (ContainsAny(word, {"Functor", "functor", "_kernel", "Ops", "cutlass_", "Mainloop"}) &&
        !ContainsAny(word, {"gpu_kernel", "naryFunctor"})) {
      telling = word;
    }
  }
  return telling;
}

struct KernelSignature {
  std::string name;            // With its namespaces.
  std::string_view arguments;  // Between the template's angle brackets.
};

KernelSignature ParseSignature(std::string_view text) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  KernelSignature signature;
  std::size_t opened = 0;
  int depth = 0;
  int parentheses = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (depth > 0 && (c == '(' || c == ')')) parentheses += c == '(' ? 1 : -1;
    if (parentheses > 0) continue;  // An expression, whose angle brackets compare.
    if (c == '<' && depth++ == 0) opened = at + 1;
    if (depth > 0) {
      if (c == '>' && --depth == 0) signature.arguments = text.substr(opened, at - opened);
    } else if (text.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (c == '(') {
      break;
    } else if (c == ' ' && (signature.name == "void" || signature.name.ends_with("::type"))) {
      signature = {};  // That was the return type.
    } else {
      signature.name += c;
    }
  }
  return signature;
}

std::string_view LastPart(std::string_view qualified) {
  return qualified.substr(qualified.rfind(':') + 1);
}

// CUTLASS and Composable Kernel launch every kernel through one of a few templates.
bool IsWrapper(std::string_view qualified) {
  const std::string_view name = LastPart(qualified);
  return IsAnyOf(name, {"device_kernel", "Kernel2", "kentry"}) || name.starts_with("enable_sm") ||
         (name == "Kernel" && Contains(qualified, "cutlass"));
}

// The first argument that is a class. What follows it stands in for its own arguments, which in a
// name that could not be demangled are not nested.
KernelSignature Wrapped(std::string_view arguments) {
  while (!arguments.empty()) {
    const std::size_t end = std::min(arguments.find_first_of("<,"), arguments.size());
    const std::string_view name = Trim(arguments.substr(0, end));
    arguments.remove_prefix(std::min(end + 1, arguments.size()));
    if (!name.empty() && !IsDigit(name.front()) && !IsAnyOf(name, {"true", "false"}))
      return {ParseSignature(name).name, arguments};
  }
  return {};
}

struct Gist {
  std::string name;  // With its namespaces.
  std::string telling_argument;
  std::string plain_arguments;  // If they are few. They tell variants apart.
};

// Null unless the name is C++.
std::optional<Gist> GistOf(std::string_view recorded) {
  constexpr std::size_t kLongestList = 48;
  constexpr int kMostWrappers = 4;
  const std::optional<std::string> demangled = Demangle(recorded);
  const std::string_view text = demangled ? *demangled : recorded;
  // A SYCL kernel is named after its functor's type, and so has no parameters.
  if (!demangled && !text.ends_with(')') && !StartsWithAny(text, {"void ", "at::native::"}))
    return std::nullopt;
  KernelSignature signature = ParseSignature(text);
  if (signature.name.empty() || ContainsAny(signature.name, {" ", ".", "#"})) return std::nullopt;

  int wrappers = 0;
  for (; wrappers < kMostWrappers && IsWrapper(signature.name); ++wrappers) {
    KernelSignature inner = Wrapped(signature.arguments);
    if (inner.name.empty()) break;
    signature = std::move(inner);
  }
  const std::string_view arguments = signature.arguments;
  const bool are_plain =
      wrappers == 0 && arguments.size() <= kLongestList && !ContainsAny(arguments, {"::", "..."});
  return Gist{std::move(signature.name), std::string(TellingArgument(arguments)),
              std::string(are_plain ? arguments : "")};
}

std::string WithArgument(std::string_view name, const std::string& argument) {
  return std::string(name) + (argument.empty() ? "" : "<" + argument + ">");
}

}  // namespace

std::string BareKernelName(std::string_view name) { return ParseSignature(name).name; }

std::string ShortKernelName(std::string_view name) {
  // After the layouts, types and tile, Tensile lists hundreds of characters of tuning settings.
  if (name.starts_with("Cijk_") && Contains(name, "_MT"))
    return std::string(name.substr(0, name.find('_', name.find("_MT") + 1)));
  const std::optional<Gist> gist = GistOf(name);
  if (!gist) return std::string(name);
  const std::string_view last = LastPart(gist->name);
  if (!gist->telling_argument.empty()) return WithArgument(last, gist->telling_argument);
  // Only its namespace says what "gemvx::kernel" is.
  const bool says_nothing = IsAnyOf(last, {"kernel", "Kernel", "globalKernel"});
  return WithArgument(says_nothing ? gist->name : last, gist->plain_arguments);
}

std::string TellingKernelName(std::string_view name) {
  const std::optional<Gist> gist = GistOf(name);
  return gist ? WithArgument(gist->name, gist->telling_argument) : std::string(name);
}

}  // namespace stepscope
