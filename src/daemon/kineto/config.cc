#include "daemon/kineto/config.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace stepscope {

namespace {

bool IsPlainValue(std::string_view text) {
  return !text.empty() && std::ranges::none_of(text, [](unsigned char c) {
    return c < ' ' || c == '#' || c == '=';
  });
}

}  // namespace

Setting Setting::Parse(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  Setting setting{std::string(Trim(text.substr(0, equals))),
                  std::string(Trim(text.substr(std::min(equals + 1, text.size()))))};
  const auto is_key_letter = [](char c) {
    return (c >= 'A' && c <= 'Z') || IsDigit(c) || c == '_';
  };
  if (setting.key.empty() || !std::ranges::all_of(setting.key, is_key_letter) ||
      !IsPlainValue(setting.value))
    throw UsageError(fmt::format(
        "\"{}\" is no Kineto setting. Write KEY=VALUE, with no # or = in the value.", text));
  return setting;
}

bool Setting::NamesAFile() const {
  return std::ranges::any_of(Split(key, '_'), [](std::string_view word) {
    return IsAnyOf(word, {"FILE", "URL", "PATH", "DIR"});
  });
}

void CheckOptions(const TraceOptions& options) {
  constexpr Nanos kLongest = 3600 * kSecond;
  constexpr std::int64_t kMostSteps = 1'000'000;
  if (options.duration < kMillisecond || options.duration > kLongest || options.warm_up < 0 ||
      options.warm_up > kLongest || options.warm_up % kSecond != 0)
    throw UsageError("A trace lasts from 1ms to 1h, and its warm-up is whole seconds up to 1h.");
  if (options.steps < 0 || options.round_up < 1 ||
      std::max(options.steps, options.round_up) > kMostSteps)
    throw UsageError("A trace has at most a million steps.");
  for (const std::string& text : options.settings) {
    const Setting setting = Setting::Parse(text);
    if (setting.NamesAFile() ||
        StartsWithAny(setting.key, {"PROFILE_START_", "ACTIVITIES_WARMUP_", "ACTIVITIES_DURATION_",
                                    "ACTIVITIES_ITERATIONS"}))
      throw UsageError(fmt::format(
          "{} is the daemon's to set. Use --output, --duration, --steps and --warm-up-time.",
          setting.key));
  }
}

std::string ConfigFor(const TraceOptions& options, Nanos start) {
  // Without an optimizer PyTorch counts no steps, and falls back on the duration.
  std::string config =
      fmt::format("ACTIVITIES_DURATION_MSECS={}\nACTIVITIES_WARMUP_PERIOD_SECS={}\n",
                  options.duration / kMillisecond, options.warm_up / kSecond);
  config += options.steps == 0 ? fmt::format("PROFILE_START_TIME={}\n", start / kMillisecond)
                               : fmt::format(
                                     "PROFILE_START_ITERATION=0\nPROFILE_START_ITERATION_ROUNDUP={}"
                                     "\nACTIVITIES_ITERATIONS={}\n"
                                     "ACTIVITIES_WARMUP_ITERATIONS={}\n",
                                     options.round_up, options.steps, options.warm_up > 0 ? 1 : 0);
  for (const auto& [is_on, key] : {std::pair(options.shapes, "PROFILE_REPORT_INPUT_SHAPES"),
                                   std::pair(options.stacks, "PROFILE_WITH_STACK"),
                                   std::pair(options.memory, "PROFILE_PROFILE_MEMORY"),
                                   std::pair(options.flops, "PROFILE_WITH_FLOPS"),
                                   std::pair(options.modules, "PROFILE_WITH_MODULES")}) {
    if (is_on) config += fmt::format("{}=true\n", key);
  }
  for (const std::string& text : options.settings) {
    const Setting setting = Setting::Parse(text);
    config += fmt::format("{}={}\n", setting.key, setting.value);
  }
  return config;
}

std::string OutputSetting(const std::string& path) {
  if (!IsPlainValue(path) || Contains(path, "..") ||
      Contains(path.substr(0, path.rfind('/') + 1), ".json"))
    throw Error(
        fmt::format("PyTorch cannot be told to write {}. Choose a folder without #, =, .. or .json "
                    "in its name.",
                    path));
  return fmt::format("ACTIVITIES_LOG_FILE={}\n", path);
}

std::string PathAsWritten(std::string path, pid_t inner_pid) {
  std::size_t ending = path.find(".pt.trace.json");
  if (ending == std::string::npos) ending = path.find(".json");
  return ending == std::string::npos ? path : path.insert(ending, fmt::format("_{}", inner_pid));
}

}  // namespace stepscope
