#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "findings/engine/host_phrases.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/phrases.h"
#include "read/dialect/names.h"
#include "read/dialect/python_frames.h"
#include "symptoms/host/python_time.h"
#include "symptoms/lost_time.h"

namespace stepscope::findings::python_overhead {
namespace {

constexpr Measure kInFunction{"in_function_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInElementLoops{"element_loops_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInAutograd{"in_autograd_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInChores{"in_chores_ns", Unit::kDuration, Combine::kPerStep};
// Of the costliest function.
constexpr Measure kFromCaller{"from_caller_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kInCallee{"in_callee_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kTracerTime{"tracer_overhead_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kHasStacks{"has_stacks", Unit::kFlag};
constexpr Measure kHasDevice{"has_device_work", Unit::kFlag};

using Times = std::map<std::string_view, Nanos>;

Times::const_iterator Largest(const Times& times) {
  return std::ranges::max_element(times, {}, &Times::value_type::second);
}

void AddFunctions(const PythonTime& python, Evidence& evidence) {
  constexpr int kMostListed = 8;
  Times functions;
  for (const auto& [code, time] : python.by_code) functions[code.function] += time;
  const std::string_view worst = Largest(functions)->first;
  for (int listed = 0; !functions.empty(); ++listed) {
    const auto next = listed < kMostListed ? Largest(functions) : functions.begin();
    evidence.Add(kInFunction, next->second, listed < kMostListed ? next->first : kOtherPlaces);
    functions.erase(next);
  }
  Times callers;
  Times callees;
  for (const auto& [code, time] : python.by_code) {
    if (code.function != worst) continue;
    if (!code.caller.empty() && code.caller != worst) callers[code.caller] += time;
    if (!code.callee.empty()) callees[code.callee] += time;
  }
  if (const auto caller = Largest(callers); caller != callers.end())
    evidence.Add(kFromCaller, caller->second, caller->first, worst);
  if (const auto callee = Largest(callees); callee != callees.end())
    evidence.Add(kInCallee, callee->second, WithoutAddress(callee->first), worst);
}

std::optional<Symptom> Observe(const Facts& facts) {
  const auto& python = facts.Shared<PythonTime>();
  if (python.loss.empty() || python.by_code.empty()) return std::nullopt;
  Symptom symptom = python.loss.ToSymptom(facts);
  Evidence& evidence = symptom.evidence;
  AddFunctions(python, evidence);
  if (python.in_element_loops > 0) evidence.Add(kInElementLoops, python.in_element_loops);
  if (python.in_autograd > 0) evidence.Add(kInAutograd, python.in_autograd);
  if (python.in_chores > 0) evidence.Add(kInChores, python.in_chores);
  if (python.samples > 0) evidence.Add(kSamplesBehind, python.samples);
  if (python.tracer_time > 0) evidence.Add(kTracerTime, python.tracer_time);
  evidence.Add(kHasStacks, !facts.trace.tracks[facts.steps[0].thread].frames.empty());
  evidence.Add(kHasDevice, !facts.trace.work.empty());
  return symptom;
}

std::string CallerAndCallee(const Evidence& evidence) {
  const Evidence::Item worst = evidence.Top(kInFunction);
  const auto explains = [&](const Evidence::Item& item) {
    return item.detail == worst.subject && item.value * 2 >= worst.value;
  };
  std::string text;
  if (const Evidence::Item caller = evidence.Top(kFromCaller); explains(caller))
    text = fmt::format(" is called from {}", caller.subject);
  if (const Evidence::Item callee = evidence.Top(kInCallee); explains(callee))
    text += fmt::format("{} is mostly in {}", text.empty() ? "" : ", and", callee.subject);
  if (text.empty()) return text;
  const bool is_alone = NameSubjects(evidence, kInFunction) == worst.subject;
  return fmt::format(" {}{}.", is_alone ? "It" : "The first", text);
}

bool IsMostly(const Evidence& evidence, const Measure& measure) {
  return evidence.Real(measure) * 2 > evidence.Real(kInFunction);
}

std::string_view WhichCode(const Evidence& evidence) {
  if (IsMostly(evidence, kInElementLoops)) return "that goes through tensors element by element";
  if (IsMostly(evidence, kInChores)) return "and the operators that it calls";
  return IsMostly(evidence, kInAutograd) ? "inside an autograd Function or hook"
                                         : "outside any operator";
}

std::string AdviceFor(const Finding& finding) {
  if (IsMostly(finding.evidence, kInElementLoops))
    return "Replace the loop with operators on whole tensors, such as a mask and nonzero(). Or "
           "loop over a list, with one .tolist() before or one torch.tensor() after.";
  const Evidence::Item callee = finding.evidence.Top(kInCallee);
  if (WaitsForAResult(callee.subject) &&
      callee.value * 2 >= finding.evidence.Top(kInFunction).value)
    return "It waits for another thread or process. Make that one faster, run several, or ask for "
           "its results further ahead.";
  if (IsMostly(finding.evidence, kInChores))
    return "Do that once before the loop, or only in every hundredth step or so.";
  if (IsMostly(finding.evidence, kInAutograd))
    return "Write it with PyTorch's operators on whole tensors; the saving is less by their time. "
           "If it only logs or checks, run it in fewer steps. If it calls a compiled extension, "
           "that is what is slow.";
  return fmt::format(
      "Take that work out of the step: do it ahead of time, cache it, or move it to {}. If it must "
      "stay, replace its Python loops with calls on whole arrays.",
      finding.job.serves ? "another process" : "a DataLoader's workers or another process");
}

Wording Word(const Finding& finding) {
  const Evidence& evidence = finding.evidence;
  const bool has_stacks = evidence.Integer(kHasStacks) != 0;
  const std::string names = NameSubjects(evidence, kInFunction);
  Wording wording = {
      fmt::format("{} waits for Python code {} for {}{}.{}{}",
                  evidence.Integer(kHasDevice) != 0 ? "The GPU" : "The model", WhichCode(evidence),
                  Cost(finding), names.empty() ? "" : ", in " + names,
                  has_stacks ? CallerAndCallee(evidence) : "", FewSamplesNote(evidence)),
      AdviceFor(finding)};
  if (!has_stacks)
    wording.advice +=
        " To see the function, run the job under `stepscope record`, or trace it "
        "with with_stack=True.";
  if (evidence.Real(kTracerTime) * 20 >= evidence.Real(kInFunction))
    wording.advice += fmt::format(
        " with_stack=True slows code that makes many calls; an estimated {} {} is left out for "
        "that. `stepscope record` measures it undisturbed.",
        FormatDuration(evidence.Integer(kTracerTime)), PerStep(finding));
  return wording;
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "python_overhead",
      .title = "Python code holds up every step",
      .saving =
          "The job's own functions take no time in long pauses between operators, in autograd's "
          "Functions and hooks, in loops over single elements, or for chores",
      .threshold = Percent(PythonTime::kLeastShare),
      .observe = Observe,
      .least_share = PythonTime::kLeastShare,
      .word = Word,
  };
}

}  // namespace stepscope::findings::python_overhead
