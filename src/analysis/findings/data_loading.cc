#include <fmt/format.h>

#include "analysis/findings/idle_losses.h"
#include "analysis/findings/kinds.h"
#include "analysis/host/threads.h"
#include "base/text.h"
#include "base/units.h"

namespace stepscope {

std::optional<Symptom> ObserveDataLoading(const Facts& facts) {
  const Trace& trace = facts.trace;
  const auto& threads = facts.Shared<HostThreads>();
  LostTime on_host(facts);
  const IntervalSet loading = threads.TimeIn(Role::kDataLoading);
  for (const Interval span : loading.intervals()) on_host.Add(span);
  const LostTime& lost = trace.work.empty() ? on_host : facts.Shared<IdleLosses>().data_loading;
  if (!lost.Matters()) return std::nullopt;

  const std::span<const EventId> fetches = threads.WithRole(Role::kDataLoading);
  const EventId slowest = std::ranges::max(fetches, {}, [&](EventId fetch) {
    return facts.IsSteady(facts.StepIndex(fetch)) ? trace.duration[fetch] : 0;
  });
  const bool has_no_workers = Contains(trace.Name(slowest), "_SingleProcess");
  return lost.Describe(
      trace.work.empty() ? "Training waits for the data loader"
                         : "The GPU waits for the data loader",
      fmt::format("Fetching a batch takes up to {}{}.", FormatDuration(trace.duration[slowest]),
                  has_no_workers ? ", and the training process does it itself" : ""),
      has_no_workers ? fmt::format("Give the DataLoader num_workers > 0, with "
                                   "persistent_workers=True{}, so that batches are prepared ahead.",
                                   trace.work.empty() ? "" : " and pin_memory=True")
                     : "Raise num_workers or prefetch_factor if cores are free. Otherwise make "
                       "each sample cheaper: decode and augment ahead of time or on the GPU, or "
                       "read from faster storage.");
}

}  // namespace stepscope
