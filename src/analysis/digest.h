#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/comm/collective.h"
#include "analysis/device/device_time.h"
#include "analysis/findings/symptom.h"
#include "analysis/host/standstill.h"
#include "analysis/host/step_profile.h"
#include "table/table.h"

namespace stepscope {

struct TableSpec;

// The small summary of one trace that outlives it. Ranks meet only as digests.
struct Digest {
  [[nodiscard]] bool IsChosen(const Query& query) const {
    return query.ranks.Holds(info.rank) && query.workers.Holds(worker) &&
           query.windows.Holds(window);
  }
  // "rank 3", or "process 4711" if it has no rank.
  [[nodiscard]] std::string WorkerName() const {
    return info.rank ? "rank " + std::to_string(*info.rank) : "process " + info.process;
  }
  [[nodiscard]] const Symptom* FindSymptom(std::string_view kind) const {
    const auto symptom = std::ranges::find(symptoms, kind, &Symptom::kind);
    return symptom == symptoms.end() ? nullptr : &*symptom;
  }

  TraceInfo info;
  std::vector<Step> steps;  // The chosen ones.
  std::vector<DeviceTime> devices;
  Collectives collectives;
  std::map<std::string_view, Table> parts;  // This trace's rows, by table.

  // Only if a table asks for the diagnosis.
  std::vector<Symptom> symptoms;
  std::optional<Standstill> standstill;
  std::vector<StepProfile> profiles;  // By step.
  StringPool profile_names;

  // Set once the whole run is known.
  std::size_t worker = 0;   // Numbers the run's ranks, and its processes without one, from 0.
  std::int64_t window = 0;  // Numbers the worker's files in time order.
};

[[nodiscard]] Digest MakeDigest(const Trace& trace, const Query& query,
                                std::span<const TableSpec* const> tables, int threads);

}  // namespace stepscope
