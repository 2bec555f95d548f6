#include <set>

#include "facts/roofline/peaks.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void PeaksFromRun(const Run& run, const Query& query, Table& table) {
  std::set<const GpuPart*> used;
  for (const RunFile& file : run.files)
    used.insert(Peaks(file.info(), query.settings.peaks).part());
  const auto rate = [](double value, double unit = 1e12) {
    return value > 0 ? Cell(value * unit) : Cell();
  };
  for (const GpuPart& part : GpuParts()) {
    table.Add({{"name", part.name},
               {"in_use", used.contains(&part)},
               {"float64", rate(part.float64)},
               {"float32", rate(part.float32)},
               {"tf32", rate(part.tensor_float32)},
               {"float16", rate(part.float16)},
               {"float8", rate(part.float8)},
               {"bytes_per_s", rate(part.bandwidth, 1e9)},
               {"source", part.source}});
  }
}

}  // namespace

TableSpec PeaksTable() {
  return {
      .name = "peaks",
      .row = "a GPU whose nominal rates are known",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"name", Unit::kText, "As --gpu takes it."},
              {"in_use", Unit::kFlag,
               "Whether the run is judged by it. --peak-tflops and --peak-gbps override its "
               "rates."},
              Field("float64", Unit::kFlopRate, "Dense, without sparsity, like the rest.").Detail(),
              {"float32", Unit::kFlopRate, "Without rounding to TF32."},
              {"tf32", Unit::kFlopRate, "On the matrix cores."},
              {"float16", Unit::kFlopRate, "Likewise; also bfloat16."},
              {"float8", Unit::kFlopRate, "Likewise."},
              {"bytes_per_s", Unit::kByteRate, "Memory bandwidth."},
              Field("source", Unit::kText, "Where the figures are from.").Detail(),
          },
      .order = {"in_use"},
      .from_run = PeaksFromRun,
  };
}

}  // namespace stepscope
