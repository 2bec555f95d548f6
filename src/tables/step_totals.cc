#include "tables/step_totals.h"

#include <unordered_map>

#include "facts/host/call_times.h"
#include "facts/host/module_times.h"
#include "facts/host/modules.h"
#include "facts/host/shown_names.h"
#include "facts/host/stacks.h"
#include "trace/args.h"

namespace stepscope {
namespace {

class Totals {
 public:
  explicit Totals(const Facts& facts) : facts_(facts) { totals_.steps.resize(facts.steps.size()); }

  StringId Name(std::string_view name) {
    const auto [known, is_new] = names_.try_emplace(std::string(name), names_.size());
    if (is_new) totals_.names.emplace_back(name);
    return known->second;
  }

  void Add(StringId name, EventId event, std::int64_t calls, Nanos host, Nanos device) {
    AddToStep(name, facts_.StepIndex(event), calls, host, device);
  }

  void AddToStep(StringId name, int step, std::int64_t calls, Nanos host, Nanos device) {
    if (!facts_.IsChosenStep(step)) return;
    std::vector<StepTotals::Total>& of_step = totals_.steps[step];
    const auto [place, is_new] = places_.try_emplace(
        std::uint64_t{name} << 32 | static_cast<std::uint32_t>(step), of_step.size());
    if (is_new) of_step.push_back({name});
    StepTotals::Total& total = of_step[place->second];
    total.calls += calls;
    total.host += host;
    total.device += device;
  }

  StepTotals Take() { return std::move(totals_); }

 private:
  const Facts& facts_;
  StepTotals totals_;
  std::unordered_map<std::string, StringId> names_;
  std::unordered_map<std::uint64_t, std::size_t> places_;  // By name and step.
};

void AddOperators(const Facts& facts, Totals& totals) {
  const Trace& trace = facts.trace;
  std::vector<StringId> names;
  for (const Form& form : trace.forms) {
    const auto shape =
        facts.rows.GroupsBy("shape") ? SharedText(trace, form, arg::kInputDims) : std::nullopt;
    names.push_back(IsCall(form.kind) ? totals.Name(std::string(TableName(trace, form)) +
                                                    (shape ? " " + std::string(*shape) : ""))
                                      : 0);
  }
  const LaunchedTime launched(trace);
  for (const Track& track : trace.tracks) {
    ForEachCallTimes(
        trace, track.calls, std::cref(launched), [&](EventId call, const CallTimes& times) {
          const Role role = trace.RoleOf(call);
          const bool is_renamed = role == Role::kStepMark || WrappedCollective(trace, call);
          totals.Add(is_renamed ? totals.Name(ShownName(trace, call)) : names[trace.form[call]],
                     call, times.calls, times.host_self, times.device_self);
        });
  }
}

void AddModules(const Facts& facts, Totals& totals) {
  const auto& modules = facts.Shared<Modules>();
  std::vector<StringId> names = {totals.Name("(no module)")};
  for (std::uint32_t node = 1; node < modules.nodes().size(); ++node)
    names.push_back(totals.Name(modules.Path(node)));
  ForEachModuleTime(facts, [&](std::uint32_t node, EventId event, const ModuleTimes& times) {
    totals.Add(names[node], event, times.calls,
               times.host + times.backward_host + times.recompute_host,
               times.device + times.backward_device + times.recompute_device);
  });
}

void AddFunctions(const Facts& facts, Totals& totals) {
  const Trace& trace = facts.trace;
  if (trace.info.Count(Kind::kPythonCall) == 0) return;
  const auto& stacks = facts.Shared<Stacks>();
  std::vector<StringId> names = {totals.Name("(no function)")};
  for (std::uint32_t node = 1; node < stacks.nodes().size(); ++node)
    names.push_back(totals.Name(stacks.Name(node)));
  for (const Track& track : trace.tracks) {
    for (const EventId frame : track.frames) {
      const std::uint32_t node = stacks.OfFrame(frame);
      if (node == 0) continue;
      const std::uint32_t caller = stacks.nodes()[node].parent;
      const Interval span = trace.Span(frame);
      // A frame can outlast many steps, and each gets its part.
      auto step = std::ranges::partition_point(
          facts.steps, [&](const Step& earlier) { return earlier.host.end <= span.start; });
      for (; step != facts.steps.end() && step->host.start <= span.end; ++step) {
        const auto index = static_cast<int>(step - facts.steps.begin());
        const Nanos time = step->host.Overlap(span);
        totals.AddToStep(names[node], index, span.start >= step->host.start ? 1 : 0, time, 0);
        if (caller != 0) totals.AddToStep(names[caller], index, 0, -time, 0);
      }
    }
  }
  // A launch is too short for samples to say who made it.
  const bool is_sampled = HasSampledFrames(trace);
  if (is_sampled) names[0] = totals.Name("(not known from samples)");
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    totals.Add(names[launch == kNoEvent || is_sampled ? 0 : stacks.Around(launch)], work.event, 0,
               0, trace.duration[work.event]);
  }
}

}  // namespace

StepTotals StepTotals::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  Totals totals(facts);
  if (facts.rows.GroupsBy("kernel")) {
    for (const Work work : trace.work)
      totals.Add(totals.Name(trace.Name(work.event)), work.event, 1, 0, trace.duration[work.event]);
  } else if (facts.rows.GroupsBy("module")) {
    AddModules(facts, totals);
  } else if (facts.rows.GroupsBy("function")) {
    AddFunctions(facts, totals);
  } else {
    AddOperators(facts, totals);
  }
  StepTotals result = totals.Take();
  result.counts_calls = !facts.rows.GroupsBy("function") || !HasSampledFrames(trace);
  return result;
}

const TableSpec& StepTotalsTable() {
  static const TableSpec kSpec = {.name = StepTotals::kName, .needs = {PartSpec::Of<StepTotals>()}};
  return kSpec;
}

}  // namespace stepscope
