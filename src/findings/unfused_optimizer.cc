#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/threads.h"
#include "findings/engine/phrases.h"
#include "read/dialect/patterns.h"
#include "symptoms/fusion_saving.h"

namespace stepscope::findings::unfused_optimizer {
namespace {

constexpr double kLeastShare = 0.05;
constexpr std::int64_t kFewestInLoop = 16;
// A fused step still gathers each parameter's state in Python.
constexpr double kHostLeft = 0.2;
// What a call costs however small its tensor.
constexpr Nanos kOperatorOverhead = 4 * kMicrosecond;
constexpr Nanos kKernelOverhead = 2 * kMicrosecond;

// For each call of an optimizer, which not every step has.
constexpr Measure kTime{"update_ns"};
constexpr Measure kKernelTime{"update_kernels_ns"};
constexpr Measure kOperators{"operators", Unit::kNumber};
constexpr Measure kCallsOf{"calls_of", Unit::kNumber};
constexpr Measure kIsLoop{"is_loop", Unit::kFlag};

// What one call of an optimizer does to the parameters.
struct Update {
  EventId step = kNoEvent;  // The innermost, where one optimizer wraps another.
  Interval span;
  std::vector<EventId> ops;  // The outermost, of any kind.
  bool is_loop = false;
  double traffic_left = 1;  // When fused.
};

// A fused kernel's reads and writes of a parameter's size, over those of PyTorch's operators.
double TrafficLeft(UpdateRule rule, bool decays, bool on_cpu) {
  // A CPU also saves allocating Adam's temporaries. Measured for widths from 32 to 768.
  if (rule == UpdateRule::kAdam) return on_cpu ? 0.27 : 7.0 / 20;
  if (rule == UpdateRule::kAdagrad) return 5.0 / 11;
  if (rule == UpdateRule::kSgd) return decays ? 5.0 / 8 : 1;
  return 0.5;
}

class Updates {
 public:
  explicit Updates(const Facts& facts) : trace_(facts.trace) {
    const auto& threads = facts.Shared<HostThreads>();
    std::vector<EventId> steps;
    for (const EventId call : threads.WithRole(Role::kOptimizerStep)) {
      if (!steps.empty() && trace_.TrackIdOf(steps.back()) == trace_.TrackIdOf(call) &&
          trace_.start[call] < trace_.End(steps.back()))
        steps.pop_back();
      steps.push_back(call);
    }
    if (steps.empty()) return;
    parts_.reserve(trace_.forms.size());
    for (const Form& form : trace_.forms) parts_.push_back(UpdatePartOf(trace_.strings[form.name]));
    for (const EventId call : threads.backward()) {
      if (trace_.FormOf(call).Has(Trait::kAutograd)) backward_ends_.push_back(trace_.End(call));
    }
    if (!std::ranges::is_sorted(backward_ends_)) std::ranges::sort(backward_ends_);
    for (const EventId step : steps) Add(step);
  }

  [[nodiscard]] const std::vector<Update>& all() const { return all_; }
  [[nodiscard]] UpdatePart PartOf(EventId op) const { return parts_[trace_.form[op]]; }

 private:
  void Add(EventId step) {
    Update update{.step = step, .span = trace_.Span(step)};
    // A closure runs the model inside the step.
    const auto later = std::ranges::upper_bound(backward_ends_, update.span.end);
    if (later != backward_ends_.begin())
      update.span.start = std::max(update.span.start, *(later - 1));

    std::map<UpdatePart, std::int64_t> counts;
    bool decays = false;
    for (const EventId call : trace_.StartingIn(trace_.TrackOf(step).calls, update.span)) {
      if (!trace_.FormOf(call).OwnsWork() || trace_.End(call) > update.span.end ||
          trace_.RoleOf(call) == Role::kOptimizerStep ||
          (!update.ops.empty() && trace_.start[call] < trace_.End(update.ops.back())))
        continue;
      update.ops.push_back(call);
      ++counts[PartOf(call)];
      decays = decays || DecaysState(trace_.Name(call));
    }
    const UpdateRule rule = UpdateRuleOf(OptimizerName(trace_.Name(step)));
    update.is_loop = counts[UpdatePart::kOneTensor] >= kFewestInLoop;
    update.traffic_left = TrafficLeft(rule, decays, trace_.work.empty());
    const bool could_fuse = rule != UpdateRule::kOther && counts[UpdatePart::kFused] == 0 &&
                            counts[UpdatePart::kOneTensor] + counts[UpdatePart::kTensorList] > 1;
    if (update.is_loop || could_fuse) all_.push_back(std::move(update));
  }

  const Trace& trace_;
  std::vector<UpdatePart> parts_;  // By form.
  std::vector<Nanos> backward_ends_;
  std::vector<Update> all_;
};

bool IsReplaced(UpdatePart part) { return part != UpdatePart::kNone && part != UpdatePart::kFused; }

// The share of `time` that is left if its first `overhead` and the rest shrink apart.
double ShareLeft(Nanos time, Nanos overhead, double overhead_left, double rest_left) {
  if (time <= overhead) return overhead_left;
  const double share = static_cast<double>(overhead) / static_cast<double>(time);
  return share * overhead_left + (1 - share) * rest_left;
}

// Each operator goes with the Python before it.
void ShortenHost(const Trace& trace, const Updates& updates, const Update& update,
                 FusionSaving& saving) {
  Nanos from = update.span.start;
  for (const EventId op : update.ops) {
    const Interval span{from, trace.End(op)};
    from = span.end;
    if (!IsReplaced(updates.PartOf(op))) continue;
    // Without a loop, the Python is what a fused step has too.
    const Interval saved = update.is_loop ? span : trace.Span(op);
    const double rest_left =
        update.is_loop && !trace.work.empty() ? kHostLeft : update.traffic_left;
    saving.ShortenHost(saved,
                       ShareLeft(saved.Length(), trace.start[op] - saved.start + kOperatorOverhead,
                                 kHostLeft, rest_left));
  }
}

// Returns their time in steady steps.
Nanos ShortenKernels(const Facts& facts, const Updates& updates, FusionSaving& saving) {
  const Trace& trace = facts.trace;
  if (trace.work.empty()) return 0;
  std::vector<bool> is_replaced(trace.size());
  std::map<Nanos, double> left_from;  // By the start of each update.
  for (const Update& update : updates.all()) {
    if (!update.ops.empty()) left_from[trace.start[update.ops.front()]] = update.traffic_left;
    // An update's few calls are quicker to search than the thread's.
    const auto calls = trace.StartingIn(trace.TrackOf(update.step).calls, update.span);
    for (const EventId op : update.ops) {
      if (!IsReplaced(updates.PartOf(op))) continue;
      for (const EventId call : trace.StartingIn(calls, trace.Span(op))) is_replaced[call] = true;
    }
  }
  Nanos total = 0;
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (work.work_class != WorkClass::kCompute || launch == kNoEvent || !is_replaced[launch])
      continue;
    const Nanos time = trace.RunSpan(work.event).Length();
    const double left = std::prev(left_from.upper_bound(trace.start[launch]))->second;
    saving.ShortenWork(work.event, ShareLeft(time, kKernelOverhead, 0, left));
    if (facts.IsSteady(facts.StepIndex(work.event))) total += time;
  }
  return total;
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  const Updates updates(facts);
  if (updates.all().empty()) return std::nullopt;
  FusionSaving saving(facts);
  for (const Update& update : updates.all()) ShortenHost(trace, updates, update, saving);
  const Nanos in_kernels = ShortenKernels(facts, updates, saving);
  if (!saving.Matters()) return std::nullopt;

  Symptom symptom = saving.ToSymptom();
  Evidence& evidence = symptom.evidence;
  const Update* longest = nullptr;
  std::map<std::string_view, double> calls;
  double count = 0;
  double time = 0;
  for (const Update& update : updates.all()) {
    if (!facts.IsSteady(facts.StepAt(update.span.start))) continue;
    ++count;
    time += static_cast<double>(update.span.Length());
    for (const EventId op : update.ops) {
      if (IsReplaced(updates.PartOf(op))) ++calls[trace.Name(op)];
    }
    if (longest == nullptr || update.span.Length() > longest->span.Length()) longest = &update;
  }
  if (longest == nullptr) return std::nullopt;
  evidence.Add(kTime, time / count, OptimizerName(trace.Name(longest->step)),
               Places(facts).Of(longest->step).line);
  double operators = 0;
  for (const auto& [name, total] : calls) {
    operators += total;
    evidence.Add(kCallsOf, total / count, name);
  }
  evidence.Add(kOperators, operators / count);
  symptom.where = longest->span;
  evidence.Add(kIsLoop, longest->is_loop);
  if (in_kernels > 0) evidence.Add(kKernelTime, static_cast<double>(in_kernels) / count);
  evidence.Add(kIdleWithin, saving.idle());
  return symptom;
}

Wording Word(const Finding& finding) {
  constexpr std::size_t kMostNames = 3;
  const Evidence& evidence = finding.evidence;
  const Evidence::Item optimizer = evidence.Top(kTime);
  std::vector<std::string> names;
  for (const Evidence::Item& op : evidence.Of(kCallsOf)) {
    if (names.size() < kMostNames) names.push_back(op.subject);
  }
  return {
      fmt::format(
          "{} {}, which costs an estimated {} more than a fused step. Each update calls {} such as "
          "{}, and "
          "takes {}{}.",
          Place{optimizer.subject, optimizer.detail}.Text(),
          evidence.Integer(kIsLoop) != 0 ? "updates its parameters one by one"
                                         : "passes over its parameters once for each operation",
          Cost(finding), Counted(evidence.Integer(kOperators), "operator"), Join(names, ", "),
          FormatDuration(evidence.Integer(kTime)),
          evidence.Has(kKernelTime) ? fmt::format(" on the host and {} on the GPU",
                                                  FormatDuration(evidence.Integer(kKernelTime)))
                                    : ""),
      UpdateRuleOf(optimizer.subject) != UpdateRule::kOther
          ? fmt::format("Use torch.optim.{}(..., fused=True). It needs dense gradients and a "
                        "recent PyTorch.",
                        optimizer.subject)
          : "PyTorch has no fused form of this optimizer. Wrap its step in torch.compile, or on a "
            "GPU pass foreach=True or write it with torch._foreach operators."};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "unfused_optimizer",
      .title = "The optimizer is not fused",
      .saving = fmt::format("An estimate: one pass over the parameters and their state at the same "
                            "bandwidth, with {} of the calls' overhead",
                            Percent(kHostLeft)),
      .threshold = Percent(kLeastShare),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::unfused_optimizer
