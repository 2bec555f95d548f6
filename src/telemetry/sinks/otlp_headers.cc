#include "telemetry/sinks/otlp_headers.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "process/system.h"

namespace stepscope {
namespace {

std::string_view WithoutBlanks(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string PercentDecoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const char* digits = text.data() + at + 1;
    const bool is_code = text[at] == '%' && at + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    plain += is_code ? static_cast<char>(code) : text[at];
    at += is_code ? 2 : 0;
  }
  return plain;
}

bool FitsHeaderName(unsigned char c) {
  return std::isalnum(c) != 0 || Contains("!#$%&'*+-.^_`|~", std::string(1, static_cast<char>(c)));
}

}  // namespace

std::vector<std::pair<std::string, std::string>> OtlpHeaders() {
  constexpr std::size_t kLongest = 16 << 10;
  constexpr const char* kOwn = "OTEL_EXPORTER_OTLP_METRICS_HEADERS";
  const char* variable = Variable(kOwn).empty() ? "OTEL_EXPORTER_OTLP_HEADERS" : kOwn;
  const std::string list = Variable(variable);
  std::vector<std::pair<std::string, std::string>> headers;
  for (const std::string_view entry : Split(list, ',')) {
    if (WithoutBlanks(entry).empty()) continue;
    const std::size_t equals = entry.find('=');
    const std::string_view name = WithoutBlanks(entry.substr(0, equals));
    std::string value = PercentDecoded(WithoutBlanks(entry.substr(equals + 1)));
    if (equals == std::string_view::npos || name.empty() || entry.size() > kLongest ||
        !std::ranges::all_of(name, FitsHeaderName) ||
        std::ranges::any_of(value, [](unsigned char c) { return std::iscntrl(c) != 0; }))
      throw UsageError(fmt::format(
          "Entry {} of {} is no header. Write a list such as api-key=secret,team=a%20b.",
          headers.size() + 1, variable));
    headers.emplace_back(name, std::move(value));
  }
  return headers;
}

}  // namespace stepscope
