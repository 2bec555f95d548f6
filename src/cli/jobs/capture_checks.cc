#include "cli/jobs/capture_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "read/read_trace.h"
#include "symptoms/last_position.h"
#include "trace/args.h"
#include "workspace/load.h"

namespace stepscope {
namespace {

std::int64_t EndedMarks(const Trace& trace) {
  return std::ranges::count_if(trace.step_marks,
                               [&](EventId mark) { return !IsUnfinished(trace, mark); });
}

// As PyTorch counts: those of the optimizer that took most.
std::int64_t OptimizerSteps(const Trace& trace) {
  std::map<StringId, std::int64_t> by_name;
  std::int64_t most = 0;
  for (const Track& track : trace.tracks) {
    for (const EventId call : track.calls) {
      const Form& form = trace.FormOf(call);
      if (form.role == Role::kOptimizerStep) most = std::max(most, ++by_name[form.name]);
    }
  }
  return most;
}

std::string_view WhyOtherSteps(const Captured& captured, std::int64_t count, std::int64_t wanted) {
  if (captured.is_history && count == 0)
    return "No step has ended in what the recorder holds, so this is all of its history.";
  if (captured.is_history)
    return count < wanted ? "The job has taken no more, or the recorder's --buffer holds no more."
                          : "The script's own step marks differ from the recorder's count.";
  if (count == 0)
    return "PyTorch counts an optimizer's steps, and without one traces for --duration. "
           "`stepscope record` also finds the steps of inference.";
  return count < wanted ? "The job ended or paused, or PyTorch's buffer filled."
                        : "PyTorch traced for --duration, or the job has several optimizers of "
                          "one class.";
}

}  // namespace

std::vector<std::string> UnmetOptions(const Captured& captured, const TraceOptions& options) {
  if (!options.shapes && !options.stacks && !options.memory && !options.flops && !options.modules)
    return {};
  const Trace trace =
      std::move(ReadTraces(captured.files.front(), {.threads = AvailableCores()})[0]);
  const auto has_argument = [&](Words keys) {
    return std::ranges::any_of(
        trace.args, [&](const Arg& arg) { return IsAnyOf(trace.strings[arg.key], keys); });
  };
  std::vector<std::string> warnings;
  const auto check = [&](bool is_asked, bool is_there, std::string_view flag,
                         std::string_view hint) {
    if (!is_asked || is_there) return;
    warnings.push_back(
        captured.is_history
            ? fmt::format("{} had no effect: a recorder gives what it has kept.", flag)
            : fmt::format("PyTorch ignored {}. {}", flag, hint));
  };
  check(options.shapes, has_argument({arg::kInputDims}), "--shapes", "Try a newer release.");
  check(options.stacks, trace.info.Count(Kind::kPythonCall) > 0, "--stacks",
        "It needs a job that runs Python code.");
  check(options.memory, trace.info.Count(Kind::kMemory) > 0, "--memory",
        "CPU builds do so on demand; `stepscope record --memory` has it.");
  check(options.flops, has_argument({"Flops", "flops"}), "--flops",
        "With --shapes, `stepscope report roofline` works them out.");
  check(options.modules, has_argument({"Module Hierarchy"}), "--modules",
        "It names only TorchScript's; --stacks gives the others.");
  return warnings;
}

std::vector<std::string> UnmetSteps(const Captured& captured, std::int64_t wanted) {
  if (wanted == 0) return {};
  constexpr int kAtOnce = 4;  // Each holds a whole trace.
  std::vector<std::int64_t> counts(captured.files.size());
  std::vector<std::string> labels(counts.size());
  ParallelFor(std::min(kAtOnce, AvailableCores()), counts.size(), [&](std::size_t index) {
    const Trace trace = std::move(ReadTraces(captured.files[index], {.threads = 1})[0]);
    counts[index] = captured.is_history ? EndedMarks(trace) : OptimizerSteps(trace);
    labels[index] = trace.info.Label();
  });
  std::map<std::int64_t, std::vector<std::string>> by_count;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] != wanted) by_count[counts[index]].push_back(labels[index]);
  }
  std::vector<std::string> warnings;
  warnings.reserve(by_count.size());
  for (const auto& [count, own] : by_count) {
    warnings.push_back(fmt::format(
        "--steps asked for {}, but the trace of {}{} has {}. {}", wanted, own[0],
        own.size() > 1 ? fmt::format(" (and {} more)", own.size() - 1) : "",
        count == 0 ? "none" : std::to_string(count), WhyOtherSteps(captured, count, wanted)));
  }
  return warnings;
}

std::optional<Nanos> StepIfRanksDiffer(const std::vector<std::string>& files,
                                       std::int64_t round_up) {
  if (files.size() < 2) return std::nullopt;
  const Loaded loaded = Load(files, {}, {}, {.threads = AvailableCores()});
  std::vector<Nanos> ends;
  Nanos step = 1;
  for (const RunFile& file : OnlyRun(loaded).files) {
    const Digest& digest = *file.digest;
    ends.push_back(digest.info.base_time + digest.info.span.end);
    step = std::max(step, digest.info.span.Length() / std::ssize(digest.steps));
  }
  if (std::ranges::max(ends) - std::ranges::min(ends) < round_up * step / 2) return std::nullopt;
  return step;
}

}  // namespace stepscope
