#include "analysis/findings/diagnosis.h"
#include "analysis/table_spec.h"

namespace stepscope {
namespace {

void FromRun(const Run& run, const Query& query, Table& table) {
  for (const Finding& finding : Diagnose(run, query)) {
    const Digest& digest = *finding.step.digest;
    table.AddRow({finding.kind, finding.lost, finding.lost ? Cell(finding.share) : Cell(),
                  digest.info.rank, finding.ranks, digest.window, digest.info.file,
                  finding.step.step->number, run.SinceStart(digest, finding.where.start),
                  run.SinceStart(digest, finding.where.end), finding.message, finding.advice});
  }
}

}  // namespace

TableSpec FindingsTable() {
  return {
      .name = "findings",
      .row = "a problem, costliest first",
      .rows = Rows::kPerRun,
      .fields =
          {
              {"kind", Unit::kText, "One of the kinds in the manual's page on findings."},
              {"lost_ns", Unit::kDuration,
               "The mean time that it adds to a step. Null if it costs none yet."},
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
          },
      .if_empty = "Nothing stands out in the whole, steady steps.",
      .from_run = FromRun,
      .needs_diagnosis = true,
  };
}

}  // namespace stepscope
