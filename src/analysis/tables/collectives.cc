#include "analysis/table_spec.h"
#include "base/units.h"

namespace stepscope {
namespace {

void FromRun(const Run& run, const Query& query, Table& table) {
  std::vector<std::optional<std::int64_t>> rank_of_worker(run.workers);
  for (const Digest& digest : run.digests) rank_of_worker[digest.worker] = digest.info.rank;
  for (const Digest& digest : run.digests) {
    if (!digest.IsChosen(query)) continue;
    for (const Collective& collective : digest.collectives.all) {
      const CollectiveShape& shape = digest.collectives.shapes[collective.shape];
      const auto if_timed = [&](const Cell& cell) { return collective.is_timed ? cell : Cell(); };
      const Nanos duration = collective.span.Length();
      const Nanos transfer = duration - collective.wait.value_or(0);
      const Cell rate = if_timed(RatioOrNull(shape.bytes, Share(transfer, kSecond)));
      const std::optional<double> factor = shape.BusFactor();
      table.AddRow(
          {digest.info.rank, digest.window,
           collective.step == kNoStep ? Cell() : Cell(digest.steps[collective.step].number),
           shape.name, shape.bytes, run.SinceStart(digest, collective.span.start),
           if_timed(duration), collective.wait, collective.wait ? Cell(transfer) : Cell(),
           if_timed(collective.exposed), rate,
           factor && !rate.is_null() ? Cell(rate.real() * *factor) : Cell(),
           collective.wait ? rank_of_worker[collective.last_worker] : std::nullopt,
           collective.ranks, shape.group_size, TextOrNull(shape.group), TextOrNull(shape.dtype)});
    }
  }
}

}  // namespace

TableSpec CollectivesTable() {
  return {
      .name = "collectives",
      .row = "a collective on a rank",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              kWindowColumn,
              {"step", Unit::kId, "The step that asked for it."},
              {"name", Unit::kText, "The same for every library, such as all_reduce."},
              {"bytes", Unit::kBytes,
               "The whole tensor: the output of all_gather, otherwise the input."},
              Field("start_ns", Unit::kInstant, "On the rank's own clock.").Detail(),
              {"duration_ns", Unit::kDuration,
               "Of its kernels, or of its range for Gloo and MPI. Null if only the host's request "
               "was recorded."},
              {"wait_ns", Unit::kDuration,
               "Its duration less the shortest on any rank. Null unless it was found on another "
               "rank."},
              {"transfer_ns", Unit::kDuration, "That shortest duration."},
              {"exposed_ns", Unit::kDuration,
               "The part of its duration with no computation beside it."},
              Field("algorithm_bytes_per_s", Unit::kByteRate,
                    "Bytes over the transfer, or else the duration. A lower bound if ranks is "
                    "under group_size.")
                  .Detail(),
              {"bus_bytes_per_s", Unit::kByteRate,
               "That rate times 2(n-1)/n for all_reduce and (n-1)/n for all_gather, reduce_scatter "
               "and all_to_all, to compare with a link's."},
              {"last_rank", Unit::kId, "The rank that arrived last."},
              Field("ranks", Unit::kCount, "On how many ranks it was found.").Detail(),
              Field("group_size", Unit::kCount,
                    "The n above. Where no group is recorded, the world size is assumed.")
                  .Detail(),
              Field("process_group", Unit::kText, "The process group's name.").Detail(),
              Field("dtype", Unit::kText, "The element type.").Detail(),
          },
      .if_empty =
          "No collectives were recorded. They appear when a job that uses torch.distributed is "
          "profiled.",
      .from_run = FromRun,
  };
}

}  // namespace stepscope
