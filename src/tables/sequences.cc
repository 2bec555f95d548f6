#include <fmt/format.h>

#include <unordered_map>

#include "base/text.h"
#include "read/dialect/kernel_name.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/ancestor_search.h"

namespace stepscope {
namespace {

struct SequencesSum {
  std::int64_t calls = 0;
  Nanos device = 0;
  Nanos host = 0;
};

std::string Spell(const Trace& trace, std::span<const StringId> names) {
  std::vector<std::string> parts;
  for (auto first = names.begin(); first != names.end();) {
    const auto last =
        std::find_if(first, names.end(), [&](StringId name) { return name != *first; });
    parts.push_back(ShortKernelName(trace.strings[*first]) +
                    (last - first > 1 ? fmt::format(" ×{}", last - first) : ""));
    first = last;
  }
  return Join(parts, "; ");
}

// By outermost operator or launch.
std::unordered_map<EventId, std::vector<EventId>> WorkOfCalls(const Facts& facts) {
  const Trace& trace = facts.trace;
  std::unordered_map<EventId, std::vector<EventId>> work_of_call;
  const AncestorSearch outermost;
  for (const Work work : trace.work) {
    const EventId launch = trace.parent[work.event];
    if (launch == kNoEvent || !facts.IsChosen(work.event)) continue;
    const EventId call =
        outermost.From(launch, trace.op, [&](EventId e) { return trace.op[e] == kNoEvent; });
    work_of_call[call].push_back(work.event);
  }
  return work_of_call;
}

void GatherSequences(const Facts& facts, Table& table) {
  constexpr std::size_t kShortest = 2;
  const Trace& trace = facts.trace;
  std::map<std::pair<StringId, std::vector<StringId>>, SequencesSum> sums;
  for (const auto& [call, events] : WorkOfCalls(facts)) {
    if (events.size() < kShortest) continue;
    std::vector<StringId> names;
    Nanos device = 0;
    for (const EventId event : events) {
      names.push_back(trace.FormOf(event).name);
      device += trace.duration[event];
    }
    SequencesSum& sum = sums[{trace.FormOf(call).name, std::move(names)}];
    sum = {sum.calls + 1, sum.device + device, sum.host + trace.duration[call]};
  }
  for (const auto& [key, sum] : sums)
    table.Add({{"op", trace.strings[key.first]},
               {"length", key.second.size()},
               {"calls", sum.calls},
               {"device_ns", sum.device},
               {"host_ns", sum.host},
               {"names", Spell(trace, key.second)}});
}

}  // namespace

void SearchSequences(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  std::map<std::vector<StringId>, bool> known;
  for (const auto& [call, events] : WorkOfCalls(facts)) {
    if (!search.Fits({{"op", trace.Name(call)}, {"length", events.size()}})) continue;
    std::vector<StringId> names;
    for (const EventId event : events) names.push_back(trace.FormOf(event).name);
    const auto [answer, is_new] = known.try_emplace(std::move(names));
    if (is_new) answer->second = search.Fits({{"names", Spell(trace, answer->first)}});
    if (answer->second) search.Add(call);
  }
}

TableSpec SequencesTable() {
  return {
      .name = "sequences",
      .row = "a run of kernels that one operator launches, and so a candidate for fusion",
      .rows = Rows::kMerged,
      .fields =
          {
              {"op", Unit::kText,
               "An outermost operator or graph launch with at least two device events."},
              {"length", Unit::kCount, "Device events in the sequence."},
              {"calls", Unit::kCount, "How often it occurs.", Merge::kSum},
              {"device_ns", Unit::kDuration, "Their summed durations.", Merge::kSum},
              {"host_ns", Unit::kDuration, "The operator's summed durations.", Merge::kSum},
              {"names", Unit::kProse, "Their short names, in order."},
          },
      .order = {"calls", "device_ns"},
      .if_empty = "No operator launches more than one device event in these traces.",
      .gather = GatherSequences,
  };
}

}  // namespace stepscope
