#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

#include "base/units.h"
#include "run/form_runs.h"
#include "trace/defect_kinds.h"

namespace stepscope {
namespace {

// A merged file has only its first process's metadata.
bool MayBeOneProcess(const TraceInfo& a, const TraceInfo& b) {
  if (a.shares_file != b.shares_file) return true;
  // Not every format names its host.
  return (a.host == b.host || a.host.empty() || b.host.empty()) && a.process == b.process &&
         a.base_time == b.base_time && (a.rank == b.rank || !a.rank || !b.rank);
}

// Steps that begin in the same nanosecond are the same.
std::int64_t SharedSteps(const Digest& a, const Digest& b) {
  const auto start = [](const Step& step) { return step.host.start; };
  return std::ranges::count_if(b.steps, [&](const Step& step) {
    return !step.is_cut &&
           std::ranges::binary_search(
               a.steps, step.host.start + (b.info.base_time - a.info.base_time), {}, start);
  });
}

std::int64_t EventCount(const TraceInfo& info) {
  return std::reduce(info.counts.begin(), info.counts.end());
}

void LeaveOut(DigestPtr& copy, const Digest& kept, Folder& folder) {
  folder.defects.push_back(
      {copy->info.file,
       DefectName("duplicate_trace")
           .With(1, fmt::format("The events of {} are in {} too, so this copy was left out.",
                                kept.info.Label(), kept.info.file))});
  copy = nullptr;
}

void DropCopies(Folder& folder) {
  std::vector<DigestPtr*> traces;
  traces.reserve(folder.digests.size());
  for (DigestPtr& digest : folder.digests) traces.push_back(&digest);
  // Of equal ones, the one to keep comes first.
  std::ranges::stable_sort(traces, {}, [](const DigestPtr* trace) {
    const TraceInfo& info = (*trace)->info;
    return std::tuple(info.fingerprint, info.shares_file, !info.rank, info.rank,
                      info.defects.size(), info.host.empty());
  });
  const Digest* kept = nullptr;
  for (DigestPtr* trace : traces) {
    const TraceInfo& info = (*trace)->info;
    if (kept != nullptr && kept->info.fingerprint == info.fingerprint &&
        MayBeOneProcess(kept->info, info)) {
      LeaveOut(*trace, *kept, folder);
    } else {
      kept = trace->get();
    }
  }
  std::erase(folder.digests, nullptr);
}

// An export of some steps beside its source, or a copy that was cut short.
void DropExcerpts(Folder& folder) {
  constexpr double kNearlyAll = 0.9;
  const auto process = [](const DigestPtr& digest) {
    return std::tie(digest->info.rank, digest->info.host, digest->info.process);
  };
  std::ranges::stable_sort(folder.digests, {}, [&](const DigestPtr& digest) {
    return std::tuple(process(digest), digest->info.Wall().start);
  });
  DigestPtr* longest = nullptr;  // The one that reaches furthest.
  for (DigestPtr& trace : folder.digests) {
    const Nanos overlap = longest != nullptr && process(*longest) == process(trace)
                              ? (*longest)->info.Wall().Overlap(trace->info.Wall())
                              : 0;
    const std::int64_t shared =
        overlap > 0 ? SharedSteps(**longest, *trace) + SharedSteps(*trace, **longest) : 0;
    const bool is_smaller = shared > 0 && EventCount(trace->info) <= EventCount((*longest)->info);
    if (shared > 0) {
      DigestPtr& smaller = is_smaller ? trace : *longest;
      const Digest& larger = is_smaller ? **longest : *trace;

      if (Share(overlap, smaller->info.span.Length()) >= kNearlyAll) {
        LeaveOut(smaller, larger, folder);
        if (!is_smaller) longest = &trace;
        continue;
      }
      folder.defects.push_back(
          {trace->info.file,
           DefectName("overlapping_traces")
               .With((shared + 1) / 2,
                     fmt::format(
                         "It shares {} with {}, so totals count them twice. Pass one of the two.",
                         Counted((shared + 1) / 2, "step"), (*longest)->info.file))});
    }
    if (overlap == 0 || trace->info.Wall().end > (*longest)->info.Wall().end) longest = &trace;
  }
  std::erase(folder.digests, nullptr);
}

}  // namespace

void DropDuplicates(Folder& folder) {
  DropCopies(folder);
  DropExcerpts(folder);
}

}  // namespace stepscope
