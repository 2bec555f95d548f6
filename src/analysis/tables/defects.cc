#include "analysis/table_spec.h"

namespace stepscope {
namespace {

void FromDigest(const Digest& digest, Table& table) {
  for (const Defect& defect : digest.info.defects) {
    table.AddRow(
        {digest.info.file, defect.kind, NameOf(defect.severity), defect.count, defect.message});
  }
}

}  // namespace

TableSpec DefectsTable() {
  return {
      .name = "defects",
      .row = "a kind of fault in a file",
      .fields =
          {
              {"file", Unit::kPath, "The trace."},
              {"kind", Unit::kText, "A fixed name for the fault."},
              {"severity", Unit::kText,
               "partial: events or links were lost. repaired: mended or inferred, nothing lost. "
               "note: worth knowing."},
              {"count", Unit::kCount, "How many events or places have it."},
              {"message", Unit::kProse,
               "What is wrong, what it does to the numbers, and what to do."},
          },
      .if_empty = "Nothing is wrong with the traces.",
      .from_digest = FromDigest,
  };
}

}  // namespace stepscope
