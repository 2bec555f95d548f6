#include "trace/args.h"

#include <fmt/format.h>

#include <bit>

#include "base/text.h"

namespace stepscope {
namespace {

std::int64_t OwnNumber(const Trace& trace, EventId event, const Arg& argument) {
  return trace.numbers[std::size_t{trace.first_number[event]} + argument.value];
}

// Scripts that rewrite traces turn 7 into 7.0.
std::optional<std::int64_t> ParseWholeNumber(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  return ParseInteger(text);
}

}  // namespace

std::optional<std::string_view> SharedText(const Trace& trace, const Form& form,
                                           std::string_view key) {
  for (const Arg& argument : trace.ArgsOf(form)) {
    if (argument.type > ArgType::kJson || trace.strings[argument.key] != key) continue;
    const std::string_view text = trace.strings[argument.value];
    if (argument.type == ArgType::kText || text != "null") return text;
  }
  return std::nullopt;
}

std::optional<std::int64_t> SharedInteger(const Trace& trace, const Form& form,
                                          std::string_view key) {
  return ParseWholeNumber(SharedText(trace, form, key).value_or(""));
}

std::optional<double> SharedReal(const Trace& trace, const Form& form, std::string_view key) {
  return ParseReal(SharedText(trace, form, key).value_or(""));
}

std::string ArgAsJson(const Trace& trace, EventId event, const Arg& argument) {
  std::string json;
  switch (argument.type) {
    case ArgType::kText:
      AppendJsonString(json, trace.strings[argument.value]);
      break;
    case ArgType::kJson:
      json = trace.strings[argument.value];
      break;
    case ArgType::kInteger:
      json = std::to_string(OwnNumber(trace, event, argument));
      break;
    case ArgType::kReal:
      json = fmt::format("{}", std::bit_cast<double>(OwnNumber(trace, event, argument)));
      break;
  }
  return json;
}

std::optional<double> ArgAsReal(const Trace& trace, EventId event, const Arg& argument) {
  if (argument.type <= ArgType::kJson) return ParseReal(trace.strings[argument.value]);
  const std::int64_t number = OwnNumber(trace, event, argument);
  return argument.type == ArgType::kReal ? std::bit_cast<double>(number)
                                         : static_cast<double>(number);
}

std::string ArgsAsJson(const Trace& trace, EventId event) {
  std::string json = "{";
  for (const Arg& argument : trace.ArgsOf(trace.FormOf(event))) {
    if (json.size() > 1) json += ", ";
    AppendJsonString(json, trace.strings[argument.key]);
    json += ": ";
    json += ArgAsJson(trace, event, argument);
  }
  return json += '}';
}

IntegerArg::IntegerArg(const Trace& trace, std::string_view key)
    : trace_(trace), places_(trace.forms.size()) {
  const std::optional<StringId> id = trace.strings.Find(key);
  if (!id) return;
  for (std::size_t form = 0; form < places_.size(); ++form) {
    for (const Arg& argument : trace.ArgsOf(trace.forms[form])) {
      if (argument.key != *id || argument.type == ArgType::kReal) continue;
      if (argument.type == ArgType::kInteger) {
        places_[form] = {true, true, argument.value};
      } else if (const auto value = ParseWholeNumber(trace.strings[argument.value])) {
        places_[form] = {true, false, *value};
      }
    }
  }
}

}  // namespace stepscope
