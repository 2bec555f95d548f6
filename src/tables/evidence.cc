#include "findings/diagnosis.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void EvidenceFromRun(const Run& run, const Query& query, Table& table) {
  for (const Finding& finding : Diagnose(run, query)) {
    for (const Evidence::Item& item : finding.evidence.All()) {
      table.Add({{"kind", finding.kind->name},
                 {"key", item.key},
                 {"value", item.value},
                 {"unit", NameOf(item.unit)},
                 {"subject", TextOrNull(item.subject)},
                 {"detail", TextOrNull(item.detail)},
                 {"is_per_step", item.combine == Combine::kPerStep}});
    }
  }
}

}  // namespace

TableSpec EvidenceTable() {
  return {
      .name = "evidence",
      .row = "a fact behind a finding",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"kind", Unit::kText, "The finding's, in the order of the findings table."},
              {"key", Unit::kText, "What is measured."},
              {"value", Unit::kNumber,
               "Over all the ranks and windows that have the problem, or else of the worst."},
              {"unit", Unit::kText,
               "As for columns: a duration is nanoseconds, and a flag is 0 or 1."},
              {"subject", Unit::kName,
               "The operator, kernel, collective or device that it is measured for."},
              {"detail", Unit::kText, "The Python function around that, or the ranks meant."},
              {"is_per_step", Unit::kFlag,
               "Whether it is a mean over the steady steps of the files that have the problem."},
          },
      .if_empty = "There are no findings.",
      .from_run = EvidenceFromRun,
      .needs = DiagnosisParts(),
  };
}

}  // namespace stepscope
