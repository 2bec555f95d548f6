#include "analysis/table_spec.h"

namespace stepscope {
namespace {

void FromDigest(const Digest& digest, Table& table) {
  for (const Step& step : digest.steps) {
    std::vector<Cell> row = {step.number,       step.source != StepSource::kMark,
                             step.is_cut,       step.span.start,
                             step.host.start,   step.host.Length(),
                             step.span.Length()};
    row.insert(row.end(), step.parts.begin(), step.parts.end());
    row.emplace_back(step.wait);
    table.AddRow(row);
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
               "True if recording or the file ended before the step did. Such steps are left out "
               "of means."},
              Field("start_ns", Unit::kInstant,
                    "The later of the mark's start and the end of the step before.")
                  .Detail(),
              Field("host_start_ns", Unit::kInstant, "The mark's own start.").Detail(),
              Field("host_duration_ns", Unit::kDuration, "The mark's own length.").Detail(),
              {"duration_ns", Unit::kDuration,
               "Until the mark and all device work launched in it have ended. The parts that "
               "follow add up to it."},
          },
      .from_digest = FromDigest,
  };
  for (const PartInfo& part : kParts)
    spec.fields.emplace_back(part.column, Unit::kDuration, part.description);
  spec.fields.push_back(
      Field("wait_ns", Unit::kDuration,
            "Not one of the parts: the union of its waits for other ranks in collectives.")
          .Detail());
  return spec;
}

}  // namespace stepscope
