#include "base/units.h"
#include "symptoms/dumped_collectives.h"
#include "tables/engine/table_spec.h"
#include "trace/dump_marks.h"

namespace stepscope {
namespace {

void AddDumpedRows(const RunFile& file, const Extent& extent, Table& table) {
  using State = CollectiveLog::State;
  const auto& log = file.digest->Get<CollectiveLog>();
  const auto& times = file.digest->Get<DumpedTimes>().entries;
  const auto if_known = [](std::int64_t number) { return number < 0 ? Cell() : Cell(number); };
  for (std::size_t index = 0; index < times.size(); ++index) {
    if (!extent.Holds(nullptr, times[index].start)) continue;
    const CollectiveLog::Entry& entry = log.entries[index];
    const CollectiveLog::Call& call = log.calls[entry.call];
    const CollectiveLog::Group& group = log.groups[call.group];
    table.Add({{"rank", file.info().rank},
               {"window", file.window},
               {"name",
                call.op == CollectiveOp::kUnknown ? std::string_view(call.name) : NameOf(call.op)},
               {"peer", call.peer},
               {"bytes", if_known(times[index].bytes)},
               {"start_ns", file.SinceStart(times[index].start)},
               {"duration_ns", if_known(times[index].duration)},
               {"group_size", group.is_world        ? Cell(file.info().world_size)
                              : group.ranks.empty() ? Cell()
                                                    : Cell(group.ranks.size())},
               {"process_group", TextOrNull(group.name)},
               {"dtype", TextOrNull(call.dtype)},
               {"sequence", call.IsTransfer() ? Cell() : Cell(entry.sequence)},
               {"has_ended", entry.state != State::kPending},
               {"line", TextOrNull(call.line)},
               {"worker", file.worker_name}});
  }
}

void CollectivesFromRun(const Run& run, const Query& query, Table& table) {
  std::vector<std::optional<std::int64_t>> rank_of_worker(run.workers);
  for (const RunFile& file : run.files) rank_of_worker[file.worker] = file.info().rank;

  for (const RunFile& file : run.files) {
    if (!file.IsChosen(query)) continue;
    const Digest& digest = *file.digest;
    const Extent extent = file.ExtentOf(query);
    if (IsCollectiveDump(digest.info)) AddDumpedRows(file, extent, table);
    for (std::size_t index = 0; index < digest.collectives.all.size(); ++index) {
      const Collective& collective = digest.collectives.all[index];
      const auto step = collective.step == kNoStep
                            ? std::nullopt
                            : std::optional(digest.steps[collective.step].number);
      if (!extent.Holds(step ? &digest.steps[collective.step] : nullptr, collective.span.start))
        continue;
      const CollectiveMatch& match = file.matches->collectives[index];
      const CollectiveShape& shape = digest.collectives.shapes[collective.shape];
      const auto if_timed = [&](const Cell& cell) { return collective.is_timed ? cell : Cell(); };
      const Nanos duration = collective.span.Length();
      const Nanos transfer = match.wait ? match.transfer : duration;
      // An unpaired send or receive may be nothing but waiting.
      const Cell rate = shape.IsPointToPoint() && !match.wait
                            ? Cell()
                            : if_timed(RatioOrNull(shape.bytes, Share(transfer, kSecond)));
      const std::optional<double> factor = shape.BusFactor();
      table.Add(
          {{"rank", digest.info.rank},
           {"window", file.window},
           {"step", step},
           {"name", shape.name},
           {"peer", file.matches->peers[collective.shape]},
           {"bytes", shape.bytes},
           {"start_ns", file.SinceStart(collective.span.start)},
           {"duration_ns", if_timed(duration)},
           {"wait_ns", match.wait},
           {"transfer_ns", match.wait ? Cell(transfer) : Cell()},
           {"exposed_ns", if_timed(collective.exposed)},
           {"algorithm_bytes_per_s", rate},
           {"bus_bytes_per_s", factor && !rate.is_null() ? Cell(rate.real() * *factor) : Cell()},
           {"last_rank", match.wait ? rank_of_worker[match.last_worker] : std::nullopt},
           {"ranks", match.ranks},
           {"group_size", shape.group_size},
           {"process_group", TextOrNull(shape.group)},
           {"dtype", TextOrNull(shape.dtype)},
           {"worker", file.worker_name}});
    }
  }
}

}  // namespace

TableSpec CollectivesTable() {
  return {
      .name = "collectives",
      .row = "a collective, send or receive on a rank",
      .rows = Rows::kPerRun,
      .fields =
          {
              kRankColumn,
              kWindowColumn,
              {"step", Unit::kId, "The step that asked for it."},
              {"name", Unit::kText, "The same for every library, such as all_reduce."},
              {"peer", Unit::kId, "The rank at the other end of a send or receive."},
              {"bytes", Unit::kBytes,
               "The whole tensor: the output of all_gather, otherwise the input."},
              Field("start_ns", Unit::kInstant, "On the rank's own clock.").Detail(),
              {"duration_ns", Unit::kDuration,
               "Of its kernels, or of its range for Gloo and MPI. Null if only the host's request "
               "was recorded."},
              {"wait_ns", Unit::kDuration,
               "How long it waited for the last rank to arrive. Null unless it was found on "
               "another rank."},
              {"transfer_ns", Unit::kDuration, "How long it then took to move the data."},
              {"exposed_ns", Unit::kDuration,
               "The part of its duration with no computation beside it."},
              Field("algorithm_bytes_per_s", Unit::kByteRate,
                    "Bytes over the transfer, or else a collective's duration. A lower bound if "
                    "some of its ranks are missing. Null for an unpaired send or receive.")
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
              Field("sequence", Unit::kId, "In a flight-recorder dump, its number in its group.")
                  .Detail(),
              Field("has_ended", Unit::kFlag, "In a dump, whether it had ended.").Detail(),
              Field("line", Unit::kText, "In a pickled dump, your Python line that asked for it.")
                  .Detail(),
              kWorkerColumn,
          },
      .if_empty =
          "No collectives were recorded. They appear when a job that uses torch.distributed is "
          "profiled.",
      .from_run = CollectivesFromRun,
      .needs = {PartSpec::Of<CollectiveLog>(), PartSpec::Of<DumpedTimes>()},
  };
}

}  // namespace stepscope
