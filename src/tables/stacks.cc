#include "facts/host/stacks.h"
#include "base/interval_set.h"
#include "base/units.h"
#include "facts/host/call_times.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"

namespace stepscope {
namespace {

// A frame can outlast many steps, so the choice of steps clips it.
IntervalSet ChosenTime(const Facts& facts) {
  IntervalSet time;
  if (const auto all = facts.ChosenPart(facts.trace.info.span, kNoStep)) time.Add(*all);
  for (int step = 0; step < std::ssize(facts.steps); ++step) {
    if (const auto span = facts.ChosenPart(facts.steps[step].host, step)) time.Add(*span);
  }
  return time;
}

void GatherStacks(const Facts& facts, Table& table) {
  const Trace& trace = facts.trace;
  const auto& stacks = facts.Shared<Stacks>();
  const std::vector<Stacks::Node>& nodes = stacks.nodes();
  const IntervalSet chosen = ChosenTime(facts);
  std::vector<CallTimes> sums(nodes.size());
  const auto& samples = facts.Shared<FrameSamples>();
  std::vector<std::optional<double>> sampled(nodes.size());
  for (const Track& track : trace.tracks) {
    for (const EventId frame : track.frames) {
      const std::uint32_t node = stacks.OfFrame(frame);
      const Nanos time = chosen.LengthWithin(trace.Span(frame));
      sums[node] += {time > 0 || facts.IsChosen(frame) ? 1 : 0, time, time};
      sums[nodes[node].parent].host_self -= time;
      if (samples.IsSampled(frame))
        sampled[node] = sampled[node].value_or(0) + static_cast<double>(samples.Count(frame)) *
                                                        Share(time, trace.duration[frame]);
    }
  }
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (launch != kNoEvent && facts.IsChosen(work.event))
      sums[stacks.Around(launch)] +=
          {0, 0, 0, trace.duration[work.event], trace.duration[work.event]};
  }
  for (std::size_t node = nodes.size() - 1; node > 0; --node)
    sums[nodes[node].parent].device_total += sums[node].device_total;
  for (std::uint32_t node = 1; node < nodes.size(); ++node) {
    const CallTimes& sum = sums[node];
    // Samples count no calls, and a launch is too short for them to say who made it.
    const bool knows_work = !sampled[node] || trace.work.empty();
    if (sum.calls > 0)
      table.Add({{"name", stacks.Name(node)},
                 {"stack", stacks.Text(node)},
                 {"depth", nodes[node].depth},
                 {"calls", sampled[node] ? Cell() : Cell(sum.calls)},
                 {"samples", sampled[node] ? Cell(std::llround(*sampled[node])) : Cell()},
                 {"host_total_ns", sum.host_total},
                 {"host_self_ns", sum.host_self},
                 {"device_total_ns", knows_work ? Cell(sum.device_total) : Cell()},
                 {"device_self_ns", knows_work ? Cell(sum.device_self) : Cell()}});
  }
}

}  // namespace

void SearchStacks(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const auto& stacks = facts.Shared<Stacks>();
  std::vector<bool> fits(stacks.nodes().size());
  for (std::uint32_t node = 1; node < fits.size(); ++node)
    fits[node] =
        search.Fits({{"name", stacks.Name(node)}}) && search.Fits({{"stack", stacks.Text(node)}});
  const IntervalSet chosen = ChosenTime(facts);
  for (const Track& track : trace.tracks) {
    for (const EventId frame : track.frames) {
      if (fits[stacks.OfFrame(frame)] &&
          (chosen.LengthWithin(trace.Span(frame)) > 0 || facts.IsChosen(frame)))
        search.Add(frame);
    }
  }
}

TableSpec StacksTable() {
  return {
      .name = "stacks",
      .row = "a Python call stack",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kText, "The innermost function."},
              {"stack", Unit::kPath, "All of them, outermost first, joined by semicolons."},
              Field("depth", Unit::kId, "1 for the outermost.").Detail(),
              {"calls", Unit::kCount,
               "Of the innermost function, from this stack. Null if it was sampled.", Merge::kSum},
              {"samples", Unit::kCount,
               "How many had this stack, or a deeper one. With N, its time is good to about one "
               "part in the root of N. Null if its calls were traced.",
               Merge::kSum},
              {"host_total_ns", Unit::kDuration, "Time in it, waiting included.", Merge::kSum},
              {"host_self_ns", Unit::kDuration, "Less that of the Python calls inside.",
               Merge::kSum},
              {"device_total_ns", Unit::kDuration,
               "The device work launched inside it on the same thread. Null if it was sampled.",
               Merge::kSum},
              Field("device_self_ns", Unit::kDuration, "Less that of the Python calls inside.",
                    Merge::kSum)
                  .Detail(),
          },
      .order = {"host_self_ns"},
      .if_empty =
          "No Python calls were recorded. Use `stepscope record`, pass --stacks to `stepscope "
          "capture`, or with_stack=True to torch.profiler.",
      .gather = GatherStacks,
  };
}

}  // namespace stepscope
