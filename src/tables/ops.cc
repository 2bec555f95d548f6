#include <functional>
#include <map>

#include "base/text.h"
#include "facts/host/call_times.h"
#include "facts/host/stacks.h"
#include "tables/engine/table_spec.h"
#include "tables/row_search.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// Traces before 2022 give each operator its stack, innermost first.
std::string RecordedStack(const Trace& trace, const Form& form) {
  std::vector<std::string> frames;
  for (const std::string_view frame :
       Split(SharedText(trace, form, arg::kCallStack).value_or(""), ';')) {
    if (!frame.empty()) frames.emplace_back(frame);
  }
  std::ranges::reverse(frames);
  return Join(frames, ";");
}

void AddOpRow(const Facts& facts, FormId id, std::string stack, const CallTimes& times,
              Table& table) {
  const Trace& trace = facts.trace;
  const Form& form = trace.forms[id];
  if (stack.empty() && facts.rows.GroupsBy("stack")) stack = RecordedStack(trace, form);
  const Cell shape =
      facts.rows.GroupsBy("shape") ? SharedText(trace, form, arg::kInputDims) : std::nullopt;
  table.Add({{"name", TableName(trace, form)},
             {"kind", NameOf(form.kind)},
             {"shape", shape},
             {"stack", TextOrNull(stack)},
             {"calls", times.calls},
             {"host_total_ns", times.host_total},
             {"host_self_ns", times.host_self},
             {"device_total_ns", times.device_total},
             {"device_self_ns", times.device_self}});
}

template <typename Visit>
void ForEachChosenCall(const Facts& facts, Visit visit) {
  const LaunchedTime launched(facts.trace);
  for (const Track& track : facts.trace.tracks) {
    ForEachCallTimes(facts.trace, track.calls, std::cref(launched),
                     [&](EventId call, const CallTimes& times) {
                       if (facts.IsChosen(call)) visit(call, times);
                     });
  }
}

// A folded pair must land in one row, so both go by the child's form.
EventId Representative(const Trace& trace, EventId call, const CallTimes& times,
                       EventId& previous) {
  const bool is_folded = times.calls == 0 && previous != kNoEvent &&
                         trace.FormOf(previous).name == trace.FormOf(call).name;
  return previous = is_folded ? previous : call;
}

void GatherByStack(const Facts& facts, Table& table) {
  const Stacks stacks(facts.trace);
  std::map<std::pair<FormId, std::uint32_t>, CallTimes> sums;
  EventId previous = kNoEvent;
  ForEachChosenCall(facts, [&](EventId call, const CallTimes& times) {
    call = Representative(facts.trace, call, times, previous);
    sums[{facts.trace.form[call], stacks.Around(call)}] += times;
  });
  for (const auto& [key, times] : sums)
    AddOpRow(facts, key.first, stacks.Text(key.second), times, table);
}

void GatherOps(const Facts& facts, Table& table) {
  if (facts.rows.GroupsBy("stack")) return GatherByStack(facts, table);
  const Trace& trace = facts.trace;
  // Forms that will share a row share a sum already, which keeps digests small.
  std::vector<FormId> row_of_form(trace.forms.size());
  std::map<std::pair<StringId, Kind>, FormId> first_of_name;
  for (FormId id = 0; id < trace.forms.size(); ++id) {
    const Form& form = trace.forms[id];
    row_of_form[id] = facts.rows.GroupsBy("shape")
                          ? id
                          : first_of_name.try_emplace({form.name, form.kind}, id).first->second;
  }
  std::vector<CallTimes> sums(trace.forms.size());
  EventId previous = kNoEvent;
  ForEachChosenCall(facts, [&](EventId call, const CallTimes& times) {
    sums[row_of_form[trace.form[Representative(trace, call, times, previous)]]] += times;
  });
  for (FormId id = 0; id < sums.size(); ++id) {
    if (sums[id].calls > 0) AddOpRow(facts, id, "", sums[id], table);
  }
}

}  // namespace

void SearchOps(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const std::vector<bool> fits = search.ByForm([&](const Form& form) {
    return search.Fits({{"name", TableName(trace, form)}}) &&
           search.Fits({{"shape", SharedText(trace, form, arg::kInputDims)}});
  });
  std::map<std::pair<FormId, std::uint32_t>, bool> known;
  const auto has_stack = [&](EventId call) {
    const auto& stacks = facts.Shared<Stacks>();
    const auto [answer, is_new] = known.try_emplace({trace.form[call], stacks.Around(call)});
    if (is_new) {
      const std::string stack = stacks.Text(answer->first.second);
      answer->second = search.Fits(
          {{"stack", stack.empty() ? RecordedStack(trace, trace.FormOf(call)) : stack}});
    }
    return answer->second;
  };
  ForEachChosenCall(facts, [&](EventId call, const CallTimes& times) {
    if (times.calls > 0 && fits[trace.form[call]] && (!search.Wants("stack") || has_stack(call)))
      search.Add(call);
  });
}

TableSpec OpsTable() {
  return {
      .name = "ops",
      .row = "an operator, annotation or runtime call name",
      .rows = Rows::kMerged,
      .fields =
          {
              {"name", Unit::kText, "All step marks are named ProfilerStep*."},
              Field("kind", Unit::kText,
                    "operator, annotation or runtime_call; null if the name is used for several.",
                    Merge::kCommon)
                  .Detail(),
              Field("shape", Unit::kText, "Only when grouped by shape: the inputs' dimensions.")
                  .Needs("`record --shapes` or record_shapes=True")
                  .By("shape"),
              Field("stack", Unit::kPath,
                    "Only when grouped by stack: the Python frames, outermost first, joined by "
                    "semicolons. Sampled ones end at the last that certainly held the call.")
                  .Needs(kStacks)
                  .By("stack"),
              {"calls", Unit::kCount,
               "A call whose only child has the same name counts as one with it.", Merge::kSum},
              {"host_total_ns", Unit::kDuration, "Time on the host, children included.",
               Merge::kSum},
              {"host_self_ns", Unit::kDuration,
               "Less the time of child operators, annotations and runtime calls. 0 for Gloo's "
               "asynchronous ranges.",
               Merge::kSum},
              {"device_total_ns", Unit::kDuration,
               "Summed durations of the device work launched inside, on the same thread.",
               Merge::kSum},
              {"device_self_ns", Unit::kDuration,
               "The part with no other operator in between. Work launched outside any operator "
               "goes to its runtime call.",
               Merge::kSum},
          },
      .order = {"device_self_ns", "host_self_ns"},
      .if_empty =
          "No host events were recorded. Add ProfilerActivity.CPU to the profiler's activities.",
      .gather = GatherOps,
  };
}

}  // namespace stepscope
