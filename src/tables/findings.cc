#include "findings/diagnosis.h"
#include "tables/engine/table_spec.h"
#include "tables/verdict.h"
#include "trace/dump_marks.h"

namespace stepscope {

void AddFindingRows(std::span<const Finding> findings, Table& table) {
  for (const Finding& finding : findings) {
    const RunFile& file = *finding.step.file;
    const Wording wording = Describe(finding);
    table.Add({{"kind", finding.kind->name},
               {"lost_ns", finding.lost},
               {"share", finding.lost ? Cell(finding.Share()) : Cell()},
               {"rank", file.info().rank},
               {"ranks", finding.ranks},
               {"window", file.window},
               {"file", file.info().file},
               {"step", IsCollectiveDump(file.info()) ? Cell() : Cell(finding.step.step->number)},
               {"start_ns", file.SinceStart(finding.where.start)},
               {"end_ns", file.SinceStart(finding.where.end)},
               {"message", wording.message},
               {"advice", wording.advice},
               {"title", finding.kind->title},
               {"phase", finding.lost ? TextOrNull(NameOf(finding.phase)) : Cell()},
               {"worker", file.worker_name}});
  }
}

TableSpec FindingsTable() {
  return {
      .name = "findings",
      .row = "a problem, costliest first",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"kind", Unit::kText, "One of the kinds in the manual's page on findings."},
              {"lost_ns", Unit::kDuration,
               "What its cure saves in the mean step. Null if it costs no time yet, or if that is "
               "unknown."},
              {"share", Unit::kShare,
               "Of the mean steady step; for a loss within one rank, of that rank's."},
              {"rank", Unit::kId, "The rank to look at: the cause, or the one that has it worst."},
              Field("ranks", Unit::kCount, "How many have it.").Detail(),
              {"window", Unit::kId, "That rank's file, by number."},
              Field("file", Unit::kPath, "And by name.").Detail(),
              {"step", Unit::kId, "A step that shows it."},
              {"start_ns", Unit::kInstant, "The start of a stretch that shows it."},
              {"end_ns", Unit::kInstant, "Its end."},
              {"message", Unit::kProse, "What is wrong, and the evidence."},
              {"advice", Unit::kProse, "What to try."},
              Field("title", Unit::kText, "The kind, in words.").Detail(),
              Field("phase", Unit::kText,
                    "The steps that lost_ns is a mean of. Those that accumulate count as train.")
                  .Detail(),
              kWorkerColumn,
          },
      .if_empty =
          "No known problem shows in the whole, steady steps. The budget table says how much of "
          "them is unexplained.",
      .from_run = [](const Run& run, const Query& query,
                     Table& table) { AddFindingRows(Diagnose(run, query), table); },
      .needs = DiagnosisParts(),
  };
}

}  // namespace stepscope
