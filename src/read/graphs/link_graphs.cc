#include "read/graphs/link_graphs.h"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "read/graphs/choose.h"
#include "read/model/passes.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

// Counts of replayed device events.
struct Tally {
  std::int64_t linked = 0;
  std::int64_t unlinked = 0;
  std::int64_t unchecked = 0;
  std::int64_t without_shapes = 0;
  std::int64_t without_modules = 0;
  std::int64_t borrowed = 0;
  Nanos unlinked_time = 0;
  std::map<std::string, std::optional<std::int64_t>> lenders;  // Files and their ranks.
};

class Grafter {
 public:
  explicit Grafter(Trace& trace) : trace_(trace) {}

  // `launches` are captured ones, each with its work.
  void Add(EventId graph_launch, const Verdict& verdict,
           std::vector<std::pair<std::uint32_t, EventId>> launches) {
    const Captures& captures = *verdict.captures;
    std::ranges::sort(launches);
    std::vector<std::pair<std::uint32_t, EventId>> open;  // Calls and their grafts.
    std::vector<std::uint32_t> fresh;
    for (const auto& [launch, work] : launches) {
      fresh.clear();
      for (std::uint32_t call = launch;; call = captures.calls[call].parent) {
        while (!open.empty() && (call == kNoCall || open.back().first > call)) open.pop_back();
        if (call == kNoCall || (!open.empty() && open.back().first == call)) break;
        fresh.push_back(call);
      }
      std::ranges::reverse(fresh);
      for (const std::uint32_t call : fresh) {
        const std::uint32_t form = captures.calls[call].form;
        EventId graft = open.empty() ? graph_launch : open.back().second;
        if (call == launch || verdict.knows_modules || captures.forms[form].kind == Kind::kOperator)
          graft = AddGraft(trace_, graph_launch, graft,
                           FormOf(verdict, form, trace_.TrackIdOf(graph_launch)),
                           call == launch ? work : kNoEvent);
        open.emplace_back(call, graft);
      }
    }
  }

 private:
  FormId FormOf(const Verdict& verdict, std::uint32_t captured, TrackId thread) {
    const Captures& captures = *verdict.captures;
    const auto [known, is_new] = forms_.try_emplace(
        {&captures, captured, thread, verdict.knows_shapes}, trace_.forms.size());
    if (!is_new) return known->second;
    const auto copied = [&](StringId id) { return trace_.strings.Intern(captures.strings[id]); };
    const Captures::CallForm& form = captures.forms[captured];
    const auto args = verdict.knows_shapes ? std::span(form.args) : std::span<const Arg>();
    trace_.forms.push_back({form.kind, form.role, 'X', copied(form.name), copied(form.category),
                            thread, static_cast<std::uint32_t>(trace_.args.size()),
                            static_cast<std::uint32_t>(args.size())});
    for (const Arg& argument : args)
      trace_.args.push_back({copied(argument.key), argument.type, copied(argument.value)});
    return known->second;
  }

  Trace& trace_;
  std::map<std::tuple<const Captures*, std::uint32_t, TrackId, bool>, FormId> forms_;
};

Tally LinkReplays(Trace& trace, const Replays& replays, const Captures& own,
                  std::span<const Captures* const> others) {
  const auto verdicts = ChooseGraphs(trace, replays, own, others);
  std::vector<std::size_t> order(replays.all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return replays.all[index].launch; });
  Grafter grafter(trace);
  Tally tally;
  for (const std::size_t index : order) {
    const Replays::Replay& replay = replays.all[index];
    const Verdict* verdict = verdicts[index].get();
    std::vector<std::pair<std::uint32_t, EventId>> launches;
    for (std::size_t item = 0; item < replay.work.size(); ++item) {
      const EventId work = replay.work[item];
      if (work == kNoEvent) continue;
      if (verdict != nullptr && verdict->calls[item] != kNoCall) {
        launches.emplace_back(verdict->calls[item], work);
      } else {
        ++tally.unlinked;
        tally.unlinked_time += trace.duration[work];
      }
    }
    if (verdict == nullptr || launches.empty()) continue;
    const std::int64_t count = std::ssize(launches);
    // An operator that lost some of its kernels would look faster than its shapes allow.
    Verdict own_verdict{verdict->captures, {}, verdict->knows_shapes, verdict->knows_modules};
    if (launches.size() < replay.work.size()) own_verdict.knows_shapes = false;
    tally.linked += count;
    if (verdict->is_unchecked) tally.unchecked += count;
    if (!own_verdict.knows_shapes) tally.without_shapes += count;
    if (!own_verdict.knows_modules) tally.without_modules += count;
    if (verdict->captures != &own) {
      tally.borrowed += count;
      tally.lenders[verdict->captures->source.file] = verdict->captures->source.rank;
    }
    grafter.Add(replay.launch, own_verdict, std::move(launches));
  }
  return tally;
}

std::string Lenders(const Trace& trace, const Tally& tally) {
  if (tally.lenders.empty()) return "";
  const auto& [file, rank] = *tally.lenders.begin();
  std::string text = file.substr(file.rfind('/') + 1);
  if (tally.lenders.size() > 1)
    text += " and " + Counted(std::ssize(tally.lenders) - 1, "other trace");
  if (rank && trace.info.rank && rank != trace.info.rank)
    text += fmt::format(", from rank {}, since this rank has none", *rank);
  return text;
}

void ReportLinks(Trace& trace, const Tally& tally, bool has_captures) {
  const auto events = [](std::int64_t count) { return Counted(count, "replayed device event"); };
  const std::int64_t own = tally.linked - tally.borrowed;
  Report(trace, "graphs_linked", own,
         fmt::format("Tied {} to the calls that were captured earlier in the trace.", events(own)));
  Report(trace, "capture_used", tally.borrowed,
         fmt::format("Tied {} to the calls that were captured in {}.", events(tally.borrowed),
                     Lenders(trace, tally)));
  Report(trace, "graph_order_unchecked", tally.unchecked,
         fmt::format("Tied {} to captured launches by their order, which the kernels' names could "
                     "not confirm. Their operators are wrong if the capture is of other code.",
                     events(tally.unchecked)));
  Report(trace, "graph_shapes_unknown", tally.without_shapes,
         fmt::format("The operators of {} have no shapes, because no captured graph fits exactly, "
                     "or several of different sizes do.",
                     events(tally.without_shapes)));
  Report(trace, "graph_modules_unknown", tally.without_modules,
         fmt::format("The captured modules and annotations of {} are left out, because several "
                     "graphs fit that differ in them.",
                     events(tally.without_modules)));
  Report(trace, "unlinked_graph_work", tally.unlinked,
         fmt::format("Found {}, taking {}, that {}", events(tally.unlinked),
                     FormatDuration(tally.unlinked_time),
                     has_captures
                         ? "fit no captured launch for certain, and stay with their graph's "
                           "launch. Check that the capture is of the same model and batch sizes."
                         : "stay with their graph's launch. To see their operators, also profile "
                           "the graphs' capture, put that trace in this one's folder or a "
                           "sub-folder, and pass the folder."));
}

bool Has(const TraceInfo& info, Words kinds) {
  return std::ranges::any_of(info.defects,
                             [&](const Defect& defect) { return IsAnyOf(defect.kind, kinds); });
}

}  // namespace

void LinkGraphs(Trace& trace, std::span<const Captures* const> others) {
  RemoveGrafts(trace);
  std::erase_if(trace.info.defects, [](const Defect& defect) {
    return IsAnyOf(defect.kind,
                   {"graph_capture", "graphs_linked", "capture_used", "graph_order_unchecked",
                    "graph_shapes_unknown", "graph_modules_unknown", "unlinked_graph_work"});
  });
  const Captures own(trace);
  Report(trace, "graph_capture", std::ssize(own.graphs),
         fmt::format("The trace holds the capture of {}. Launches during a capture run nothing.",
                     Counted(std::ssize(own.graphs), "graph")));
  if (const Replays replays(trace); !replays.all.empty())
    ReportLinks(trace, LinkReplays(trace, replays, own, others),
                !own.graphs.empty() || !others.empty());
  std::ranges::stable_sort(trace.info.defects, {}, &Defect::severity);
}

bool HoldsCapture(const TraceInfo& info) { return Has(info, {"graph_capture"}); }

bool ReplaysGraphs(const TraceInfo& info) {
  return Has(info, {"graphs_linked", "capture_used", "unlinked_graph_work"});
}

bool UsesOthersCapture(const TraceInfo& info) { return Has(info, {"capture_used"}); }

bool NeedsCapture(const TraceInfo& info) {
  return Has(info, {"capture_used", "unlinked_graph_work"});
}

}  // namespace stepscope
