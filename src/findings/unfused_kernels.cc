#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "facts/host/modules.h"
#include "facts/interval_cursor.h"
#include "findings/engine/phrases.h"
#include "read/dialect/fusion_patterns.h"
#include "symptoms/fusible_chains.h"
#include "symptoms/host/call_costs.h"
#include "symptoms/lost_time.h"

namespace stepscope::findings::unfused_kernels {
namespace {

constexpr double kLeastShare = 0.10;
// An operator on the host also computes, and its time varies more.
constexpr double kLeastShareOnHost = 0.15;

constexpr Measure kChains{"chains", Unit::kNumber, Combine::kPerStep};
constexpr Measure kMembers{"kernels_in_chains", Unit::kNumber, Combine::kPerStep};
constexpr Measure kTime{"in_chains_ns", Unit::kDuration, Combine::kPerStep};
// Its subject is the pattern or its operators, and its detail the module or line.
constexpr Measure kLost{"lost_in_chain_ns", Unit::kDuration, Combine::kPerStep};
constexpr Measure kIsOnDevice{"has_device_work", Unit::kFlag};

struct Pattern {
  Nanos lost = 0;
  Nanos worst = 0;
  std::vector<EventId> example;
};

EventId OperatorOf(const Trace& trace, EventId member) {
  return IsDeviceWork(trace.KindOf(member)) ? trace.op[member] : member;
}

// The middle of a chain, since its ends may belong to the layers around.
std::string WhereIs(const Facts& facts, std::span<const EventId> members) {
  const EventId op = OperatorOf(facts.trace, members[members.size() / 2]);
  if (op == kNoEvent) return "";
  const auto& modules = facts.Shared<Modules>();
  if (const Modules::Owner owner = modules.OwnerOf(op); owner.node != 0)
    return fmt::format("{}{}", owner.is_backward ? "the backward pass of " : "",
                       ModuleClass(modules.nodes()[owner.node].name));
  return std::string(facts.Shared<Places>().Of(op).line);
}

void AddPatterns(const Facts& facts,
                 const std::map<std::pair<std::string_view, StringId>, Pattern>& patterns,
                 Evidence& evidence) {
  constexpr std::size_t kMost = 6;
  std::multimap<Nanos, std::pair<std::string_view, const Pattern*>, std::greater<>> ranked;
  for (const auto& [key, pattern] : patterns)
    ranked.emplace(pattern.lost, std::pair(key.first, &pattern));
  for (std::size_t count = 0; const auto& [lost, entry] : ranked) {
    const auto& [name, pattern] = entry;
    if (count++ == kMost) break;
    const std::string operators = ListOperators(facts.trace, pattern->example);
    evidence.Add(kLost, lost, name.empty() ? operators : fmt::format("{} ({})", name, operators),
                 WhereIs(facts, pattern->example));
  }
}

std::optional<Symptom> Observe(const Facts& facts) {
  const Trace& trace = facts.trace;
  LostTime lost(facts);
  Change cure(facts);
  BigVector<Interval> on_host;
  std::map<std::pair<std::string_view, StringId>, Pattern>
      patterns;  // Unknown ones by first operator.
  std::int64_t chains = 0;
  std::int64_t members = 0;
  Nanos time = 0;
  // Their cure is fewer and larger calls.
  IntervalCursor in_unbatched_loops(facts.Shared<CallCosts>().loops.time);
  ForEachFusibleChain(facts, [&](const FusibleChain& chain) {
    if (in_unbatched_loops.Touches(trace.Span(chain.members[0]))) return;
    const double left = Share(chain.fused, chain.time);
    Nanos free_at = trace.start[chain.members[0]];
    for (const EventId member : chain.members) {
      const Interval span = trace.RunSpan(member);
      lost.Add(span, {}, 1 - left);
      if (trace.work.empty()) {
        // One call is left, so the Python and autograd between them go too.
        const Interval between{std::exchange(free_at, span.end), span.start};
        if (between.Length() > 0) {
          lost.Add(between, {}, 1);
          on_host.push_back(between);
        }
        on_host.push_back(
            {span.start + std::llround(left * static_cast<double>(span.Length())), span.end});
        continue;
      }
      cure.ScaleWork(member, left);
      // One launch is left.
      if (member != chain.members[0] && trace.op[member] != kNoEvent)
        on_host.push_back(trace.Span(trace.op[member]));
    }
    if (!facts.IsSteady(facts.StepIndex(chain.members[0]))) return;
    ++chains;
    members += std::ssize(chain.members);
    time += chain.time;
    const std::string_view name = PatternWith(chain.signs);
    const EventId op = OperatorOf(trace, chain.members[0]);
    Pattern& pattern = patterns[{
        name, name.empty() ? trace.FormOf(op == kNoEvent ? chain.members[0] : op).name : 0}];
    pattern.lost += chain.time - chain.fused;
    if (chain.time - chain.fused <= pattern.worst) return;
    pattern.worst = chain.time - chain.fused;
    pattern.example.assign(chain.members.begin(), chain.members.end());
  });
  if (!lost.Matters() || (trace.work.empty() && lost.ShareOfSteps() < kLeastShareOnHost))
    return std::nullopt;

  Symptom symptom = lost.ToSymptom();
  cure.ScaleHost(IntervalSet::FromUnsorted(std::move(on_host)), 0);
  symptom.Cure(facts, cure);
  symptom.evidence.Add(kChains, chains);
  symptom.evidence.Add(kMembers, members);
  symptom.evidence.Add(kTime, time);
  symptom.evidence.Add(kIsOnDevice, !trace.work.empty());
  AddPatterns(facts, patterns, symptom.evidence);
  return symptom;
}

std::string_view AdviceFor(const JobKind& job) {
  if (job.serves)
    return "Use the server's fused kernels for these layers, or turn on its torch.compile.";
  if (job.is_compiled)
    return "These run outside the compiled code. Compile the modules around them too, and run with "
           "TORCH_LOGS=graph_breaks to see what keeps them out.";
  return "Wrap the model, or these modules, in torch.compile, which fuses them. Or use fused "
         "operators, such as torch.nn.functional.rms_norm.";
}

Wording Word(const Finding& finding) {
  constexpr std::size_t kMostNamed = 3;
  const Evidence& evidence = finding.evidence;
  const std::vector<Evidence::Item> patterns = evidence.Of(kLost);
  std::vector<std::string> named;
  for (const Evidence::Item& pattern : patterns) {
    if (named.size() < kMostNamed && pattern.value * 10 >= patterns[0].value)
      named.push_back(pattern.subject + (pattern.detail.empty() ? "" : " in " + pattern.detail));
  }
  return {fmt::format("{} that each make a pass over memory run in {} and take {} {}. One pass for "
                      "each chain{} would save {}, as an estimate. The costliest: {}.",
                      Counted(evidence.Integer(kMembers),
                              evidence.Integer(kIsOnDevice) != 0 ? "kernel" : "operator"),
                      Counted(std::max<std::int64_t>(1, evidence.Integer(kChains)), "chain"),
                      FormatDuration(evidence.Integer(kTime)), PerStep(finding),
                      evidence.Integer(kIsOnDevice) != 0 ? "" : ", with no Python in between,",
                      Cost(finding), Join(named, "; ")),
          std::string(AdviceFor(finding.job))};
}

}  // namespace

FindingKind Definition() {
  return {
      .name = "unfused_kernels",
      .title = "Small kernels could be fused",
      .saving =
          "An estimate: each chain of PyTorch's elementwise, reducing and copying kernels becomes "
          "one "
          "pass over memory, and one launch",
      .threshold =
          fmt::format("{}; {} without a GPU", Percent(kLeastShare), Percent(kLeastShareOnHost)),
      .observe = Observe,
      .least_share = kLeastShare,
      .saves_at_most_its_loss = true,
      .saves_computation = true,
      .word = Word,
  };
}

}  // namespace stepscope::findings::unfused_kernels
