#include "analysis/digest.h"

#include <functional>

#include "analysis/table_spec.h"
#include "base/parallel.h"

namespace stepscope {

Digest MakeDigest(const Trace& trace, const Query& query, std::span<const TableSpec* const> tables,
                  int threads) {
  constexpr EventId kWorthThreads = 100'000;
  if (trace.size() < kWorthThreads) threads = 1;

  const Facts facts(trace, query, threads);
  Digest digest;
  digest.info = trace.info;
  for (const Step& step : facts.steps) {
    if (query.steps.Holds(step.number)) digest.steps.push_back(step);
  }

  std::vector<std::function<void()>> tasks;
  for (const TableSpec* spec : tables) {
    if (spec->gather == nullptr) continue;
    Table& part = digest.parts[spec->name] = Table(spec->GatheredColumns());
    tasks.emplace_back([&facts, &part, spec] { spec->gather(facts, part); });
  }
  tasks.emplace_back([&] { digest.devices = MeasureDevices(facts); });
  ParallelFor(threads, tasks.size(), [&](std::size_t task) { tasks[task](); });
  return digest;
}

}  // namespace stepscope
