#include "symptoms/dumped_collectives.h"

#include <map>
#include <tuple>

#include "base/text.h"
#include "trace/args.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

// What the entries of one form have in common.
struct DumpedForm {
  bool is_entry = false;
  bool is_timed = false;
  CollectiveLog::State state = CollectiveLog::State::kUnknown;
  CollectiveLog::Call call;
};

CollectiveOp DumpedOperation(std::string_view name) {
  for (auto op = static_cast<int>(CollectiveOp::kSendRecv); op > 0; --op) {
    if (NameOf(static_cast<CollectiveOp>(op)) == name) return static_cast<CollectiveOp>(op);
  }
  return CollectiveOp::kUnknown;
}

std::vector<DumpedForm> DumpedForms(const Trace& trace) {
  using enum CollectiveLog::State;
  std::vector<DumpedForm> forms(trace.forms.size());
  std::int64_t groups = 0;
  for (std::size_t id = 0; id < forms.size(); ++id) {
    const Form& form = trace.forms[id];
    const auto text = [&](std::string_view key) {
      return std::string(SharedText(trace, form, key).value_or(""));
    };
    if (trace.strings[form.category] == dump::kGroupCategory) ++groups;
    const std::int64_t group = SharedInteger(trace, form, dump::kGroupPlace).value_or(-1);
    if (trace.strings[form.category] != dump::kEntryCategory || group < 0 || group >= groups)
      continue;
    const std::string state = text(dump::kState);
    forms[id] = {true,
                 SharedInteger(trace, form, dump::kIsTimed) == 1,
                 state == dump::kPending     ? kPending
                 : state == dump::kCompleted ? kDone
                                             : kUnknown,
                 {static_cast<std::uint32_t>(group), DumpedOperation(text(dump::kOperation)),
                  std::string(trace.strings[form.name]), text(arg::kDtype), std::nullopt,
                  SharedInteger(trace, form, dump::kPeer), text(dump::kLine)}};
  }
  return forms;
}

void ReadDumpHead(const Trace& trace, CollectiveLog& log) {
  for (const Form& form : trace.forms) {
    const auto number = [&](std::string_view key) {
      return SharedInteger(trace, form, key).value_or(0);
    };
    if (trace.strings[form.category] == dump::kHeadCategory) {
      if (number(dump::kHasWrapped) != 0) log.since = trace.info.Wall().start;
      log.has_timed_out = number(dump::kHasTimedOut) != 0;
      log.least_world_size = number(dump::kLeastWorldSize);
    } else if (trace.strings[form.category] == dump::kGroupCategory) {
      log.groups.push_back({std::string(trace.strings[form.name]), number(dump::kIsWorld) != 0,
                            IntegersIn(SharedText(trace, form, dump::kMembers).value_or("")),
                            number(dump::kIsNumbered) != 0});
    }
  }
}

}  // namespace

CollectiveLog LogOfDump(const Trace& trace) {
  CollectiveLog log{.is_dump = true};
  ReadDumpHead(trace, log);
  const std::vector<DumpedForm> forms = DumpedForms(trace);
  const IntegerArg sequence(trace, dump::kSequence);
  const IntegerArg size(trace, dump::kSize);
  // Forms that differ only in their state are one call.
  std::map<std::tuple<std::uint32_t, std::string_view, std::string_view, std::string_view>, FormId>
      firsts;
  std::vector<FormId> first_alike;
  first_alike.reserve(forms.size());
  for (const DumpedForm& form : forms) {
    const CollectiveLog::Call& call = form.call;
    first_alike.push_back(
        firsts.try_emplace({call.group, call.name, call.dtype, call.line}, first_alike.size())
            .first->second);
  }
  std::map<std::pair<FormId, std::int64_t>, std::uint32_t> calls;
  log.entries.reserve(trace.size());
  for (EventId event = 0; event < trace.size(); ++event) {
    const DumpedForm& form = forms[trace.form[event]];
    if (!form.is_entry) continue;
    // These are never compared, and may have another size each time.
    const bool is_uneven = form.call.op == CollectiveOp::kAllToAll || form.call.IsTransfer();
    const std::int64_t bytes = is_uneven ? -1 : size(event).value_or(-1);
    const auto [call, is_new] =
        calls.try_emplace({first_alike[trace.form[event]], bytes}, log.calls.size());
    if (is_new) log.calls.push_back(form.call);
    if (is_new && bytes >= 0) log.calls.back().bytes = bytes;
    log.entries.push_back({sequence(event).value_or(-1), call->second, form.state});
    log.groups[form.call.group].last_asked = trace.info.base_time + trace.start[event];
  }
  log.calls.shrink_to_fit();
  return log;
}

DumpedTimes DumpedTimes::From(const Facts& facts) {
  const Trace& trace = facts.trace;
  if (!IsCollectiveDump(trace.info)) return {};
  const std::vector<DumpedForm> forms = DumpedForms(trace);
  const IntegerArg size(trace, dump::kSize);
  DumpedTimes times;
  times.entries.reserve(trace.size());
  for (EventId event = 0; event < trace.size(); ++event) {
    if (const DumpedForm& form = forms[trace.form[event]]; form.is_entry)
      times.entries.push_back({trace.start[event], form.is_timed ? trace.duration[event] : -1,
                               size(event).value_or(-1)});
  }
  return times;
}

}  // namespace stepscope
