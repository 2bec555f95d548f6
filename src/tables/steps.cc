#include "tables/engine/table_spec.h"
#include "trace/snapshot_marks.h"

namespace stepscope {
namespace {

void StepsFromFile(const RunFile& file, const Query& query, Table& table) {
  if (IsMemorySnapshot(file.info())) return;
  for (const StepRef ref : ChosenSteps(file, query)) {
    const Step& step = *ref.step;
    std::vector<NamedCell> row = {{"step", step.number},
                                  {"phase", TextOrNull(NameOf(step.phase))},
                                  {"requests", step.requests},
                                  {"tokens", step.tokens},
                                  {"is_inferred", step.source != StepSource::kMark},
                                  {"is_cut", step.is_cut},
                                  {"start_ns", step.span.start},
                                  {"host_start_ns", step.host.start},
                                  {"host_duration_ns", step.host.Length()},
                                  {"duration_ns", step.span.Length()}};
    for (std::size_t part = 0; part < kParts.size(); ++part)
      row.push_back({kParts[part].column, step.parts[part]});
    row.push_back({"wait_ns", ref.wait()});
    table.Add(row);
  }
}

}  // namespace

TableSpec StepsTable() {
  TableSpec spec = {
      .name = "steps",
      .row = "a step of a rank",
      .fields =
          {
              {"step", Unit::kId, "The mark's number. Inferred steps count from 0 in each file."},
              Field("is_inferred", Unit::kFlag, "True unless it is a ProfilerStep mark.").Detail(),
              {"is_cut", Unit::kFlag,
               "True if recording or the file holds only a part of it, or the recorder held it "
               "up. Such steps are left out of means."},
              Field("start_ns", Unit::kInstant,
                    "The later of the mark's start and the end of the step before.")
                  .Detail(),
              Field("host_start_ns", Unit::kInstant, "The mark's own start.").Detail(),
              Field("host_duration_ns", Unit::kDuration, "The mark's own length.").Detail(),
              {"duration_ns", Unit::kDuration,
               "Until the mark and all device work launched in it have ended. The parts that "
               "follow add up to it."},
          },
      .if_empty = "A memory snapshot has no steps. It fills the memory tables.",
      .from_file = StepsFromFile,
  };
  for (const PartInfo& part : kParts)
    spec.fields.emplace_back(part.column, Unit::kDuration, part.description);
  spec.fields.push_back(
      Field("wait_ns", Unit::kDuration,
            "Not one of the parts: the union of its waits for other ranks in collectives.")
          .Detail());
  spec.fields.insert(
      spec.fields.end(),
      {{"phase", Unit::kText,
        "train, accumulate, eval, prefill, decode, mixed, denoise or capture. Null if unknown."},
       {"requests", Unit::kCount, "In a serving step's batch."},
       {"tokens", Unit::kCount, "That a serving step processes."}});
  return spec;
}

}  // namespace stepscope
