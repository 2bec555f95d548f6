#include "tables/row_search.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "facts/comm/collective.h"
#include "facts/event_numbers.h"
#include "facts/host/modules.h"
#include "facts/host/places.h"
#include "read/dialect/kernel_name.h"
#include "trace/grafts.h"

namespace stepscope {
namespace {

bool EndsInHashOf(std::string_view wanted, std::string_view text) {
  constexpr std::string_view kEllipsis = "…";
  constexpr std::size_t kLength = kEllipsis.size() + 8;
  if (wanted.size() < kLength || !wanted.substr(wanted.size() - kLength).starts_with(kEllipsis))
    return false;
  std::uint32_t hash = 2166136261U;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
  return wanted.ends_with(fmt::format("{:08x}", hash));
}

void SearchById(const Facts& facts, RowSearch& search) {
  const auto& id = facts.Shared<EventNumbers>();
  for (const EventId event : EventRange{0, RecordedEvents(facts.trace)}) {
    if (const Cell number = id(event); !number.is_null() && search.Fits({{"id", number}}))
      return search.Add(event);
  }
}

void SearchLaunches(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  for (const Work work : trace.work) {
    const Track& track = trace.TrackOf(work.event);
    if (search.Fits({{"start_ns", search.Instant(trace.start[work.event])},
                     {"duration_ns", trace.duration[work.event]},
                     {"device", track.device},
                     {"stream", track.stream},
                     {"name", trace.Name(work.event)}}))
      search.Add(work.event);
  }
}

void SearchCollectives(const Facts& facts, RowSearch& search) {
  for (const Collective& collective : facts.Shared<TraceCollectives>().all) {
    const Cell duration = collective.is_timed ? Cell(collective.span.Length()) : Cell();
    // Transfers that were launched as a batch share their event.
    if (collective.event != kNoEvent &&
        (search.matches.empty() || search.matches.back().event != collective.event) &&
        search.Fits(
            {{"start_ns", search.Instant(collective.span.start)}, {"duration_ns", duration}}))
      search.Add(collective.event);
  }
}

void SearchDeviceWork(const Facts& facts, RowSearch& search) {
  for (const Track& track : facts.trace.tracks) {
    if (!search.Fits({{"device", track.device}, {"stream", track.stream}})) continue;
    for (const EventId event : track.work) {
      if (facts.IsChosen(event)) search.Add(event);
    }
  }
}

void SearchThreads(const Facts& facts, RowSearch& search) {
  for (const Track& track : facts.trace.tracks) {
    if (track.on_device || !search.Fits({{"thread", facts.trace.strings[track.thread]}})) continue;
    for (const EventId event : track.calls.empty() ? track.frames : track.calls) {
      if (facts.IsChosen(event)) search.Add(event);
    }
  }
}

void SearchModules(const Facts& facts, RowSearch& search) {
  const auto& modules = facts.Shared<Modules>();
  std::vector<bool> fits(modules.nodes().size());
  for (std::uint32_t node = 1; node < fits.size(); ++node)
    fits[node] = search.Fits({{"path", modules.Path(node)}});
  for (TrackId thread = 0; thread < facts.trace.tracks.size(); ++thread) {
    for (const Modules::Call& call : modules.CallsOn(thread)) {
      if (fits[call.node] && !call.is_recomputed && facts.IsChosen(call.event))
        search.Add(call.event);
    }
  }
  for (const EventId graft : AllGrafts(facts.trace)) {
    if (facts.trace.RoleOf(graft) == Role::kModule && fits[modules.OwnerOf(graft).node] &&
        facts.IsChosen(graft))
      search.Add(graft);
  }
}

// The subject may be no event, and its detail no function. Where it is one, it narrows the events.
void SearchEvidence(const Facts& facts, RowSearch& search) {
  const Trace& trace = facts.trace;
  const std::vector<bool> named = search.ByForm([&](const Form& form) {
    const std::string_view name = trace.strings[form.name];
    return IsListed(form.kind) &&
           (search.Fits({{"subject", name}}) ||
            (form.kind == Kind::kKernel && search.Fits({{"subject", ShortKernelName(name)}})));
  });
  const std::vector<bool> details = search.FormsNamedBy("detail");
  bool has_line = false;
  for (FormId id = 0; id < details.size(); ++id)
    has_line = has_line || (details[id] && trace.forms[id].Has(Trait::kUserCode));
  for (const EventId event : EventRange{0, RecordedEvents(trace)}) {
    if (!named[trace.form[event]] || !facts.IsChosen(event)) continue;
    const EventId call = IsOnDevice(trace.KindOf(event)) ? trace.parent[event] : event;
    if (!has_line ||
        (call != kNoEvent && search.Fits({{"detail", facts.Shared<Places>().Of(call).line}})))
      search.Add(event);
  }
}

}  // namespace

void RowSearch::Want(std::string column, std::string text) {
  const std::optional<std::int64_t> integer = ParseInteger(text);
  wanted_.push_back({std::move(column), std::move(text), integer});
}

const RowSearch::Wanted* RowSearch::Find(std::string_view column) const {
  const auto found = std::ranges::find(wanted_, column, &Wanted::column);
  return found == wanted_.end() ? nullptr : &*found;
}

bool RowSearch::Fits(std::initializer_list<NamedCell> cells) const {
  return std::ranges::all_of(cells, [&](const NamedCell& named) {
    const Wanted* wanted = Find(named.column);
    if (wanted == nullptr) return true;
    if (named.cell.is_null()) return wanted->text.empty();
    if (named.cell.is_integer()) return wanted->integer == named.cell.integer();
    return named.cell.text() == wanted->text || EndsInHashOf(wanted->text, named.cell.text());
  });
}

std::vector<bool> RowSearch::FormsNamedBy(std::string_view column) const {
  return ByForm([&](const Form& form) { return Fits({{column, trace_.strings[form.name]}}); });
}

void RowSearch::Add(EventId event) {
  if (event >= RecordedEvents(trace_)) {
    ++replayed;
  } else {
    matches.push_back({trace_.Span(event), event});
  }
}

void SearchRow(std::string_view table, const Facts& facts, RowSearch& search) {
  static const std::map<std::string_view, void (*)(const Facts&, RowSearch&)> kSearches = {
      {"allocations", SearchAllocations},
      {"bottlenecks", SearchBottlenecks},
      {"collectives", SearchCollectives},
      {"copies", SearchCopies},
      {"counters", SearchCounters},
      {"critical_path", SearchById},
      {"events", SearchById},
      {"evidence", SearchEvidence},
      {"gpu", SearchDeviceWork},
      {"idle", SearchIdle},
      {"job_path", SearchById},
      {"kernels", SearchKernels},
      {"launches", SearchLaunches},
      {"memory", SearchMemoryRecords},
      {"memory_curve", SearchMemoryRecords},
      {"memory_owners", SearchMemoryOwners},
      {"modules", SearchModules},
      {"ops", SearchOps},
      {"roofline", SearchRoofline},
      {"sequences", SearchSequences},
      {"stacks", SearchStacks},
      {"streams", SearchDeviceWork},
      {"syncs", SearchSyncs},
      {"threads", SearchThreads}};
  const auto found = kSearches.find(table);
  if (found == kSearches.end())
    throw UsageError(fmt::format("The rows of \"{}\" are not in the timeline.", table));
  found->second(facts, search);
}

}  // namespace stepscope
