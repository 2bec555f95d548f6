#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/jobs/capture_checks.h"
#include "cli/jobs/commands.h"
#include "cli/reading.h"
#include "control/api/tracer.h"
#include "daemon/capture/slurm.h"
#include "daemon/kineto/config.h"
#include "process/folders.h"

namespace stepscope {

namespace {

void Warn(const std::string& message) { Complain("warning", message); }
void ShowProgress(const std::string& message) { Complain("capture", message); }

ExitCode List(Fleet& fleet, const Choice& choice, const std::string& format) {
  const bool lists_all = choice.pids.empty() && choice.ranks.empty() && choice.job.empty();
  Table table({{"host", Unit::kText, "The machine's name."},
               {"daemon", Unit::kText, "Its address, as --hosts takes it."},
               {"pid", Unit::kId, "The process."},
               {"role", Unit::kText, "rank, launcher or worker."},
               {"rank", Unit::kId, "From its environment."},
               {"world_size", Unit::kCount, "Likewise."},
               {"job", Unit::kText, "Slurm's job id, or torchrun's run id."},
               {"command", Unit::kText, "How its command line begins."}});
  fleet.Ask("list");
  for (const Fleet::Member& member : fleet.members()) {
    if (member.is_lost) continue;
    for (const JobProcess& process : member.report.processes) {
      if (!lists_all && !IsChosen(process, choice)) continue;
      table.Add({{"host", member.report.host},
                 {"daemon", member.address.Text()},
                 {"pid", std::int64_t{process.pid}},
                 {"role", process.role},
                 {"rank", process.rank},
                 {"world_size", process.world_size},
                 {"job", TextOrNull(process.job)},
                 {"command", process.command}});
    }
  }
  PrintTable(std::move(table), {.format = format}, 0);
  return std::ranges::any_of(fleet.members(), &Fleet::Member::is_lost) ? kFailed : kDone;
}

void Discard(const Captured& captured) {
  for (const std::string& file : captured.files) std::filesystem::remove(file);
}

// The job may have ended since the traces that there are.
Captured CaptureAgain(Fleet& fleet, const CaptureRequest& request) {
  try {
    return Capture(fleet, request, ShowProgress, Warn);
  } catch (const Error& error) {
    Warn(error.what());
    return {.is_whole = false};
  }
}

// PyTorch looks at a request once a second, and takes it up only in the last second before the
// warm-up. A look that comes a little late can miss that second, whatever the notice.
Captured CaptureDuration(Fleet& fleet, const CaptureRequest& request) {
  constexpr int kMostTries = 3;
  Captured best = Capture(fleet, request, ShowProgress, Warn);
  bool may_mend = best.missed_start;
  for (int tries = 1; may_mend && tries < kMostTries; ++tries) {
    ShowProgress("Asking all again, since PyTorch can miss a start on a busy machine.");
    Captured other = CaptureAgain(fleet, request);
    may_mend = other.missed_start;
    if (other.files.size() > best.files.size()) std::swap(best, other);
    Discard(other);
  }
  return best;
}

// Each rank hears of a request at its own next poll, and then starts at a multiple of `round_up`.
// How large that must be depends on the steps' length, which only a first trace can tell.
Captured CaptureSameSteps(Fleet& fleet, CaptureRequest request) {
  constexpr int kMostTries = 4;
  TraceOptions& options = request.reservation.options;
  Captured captured = Capture(fleet, request, ShowProgress, Warn);
  for (int tries = 1; captured.is_whole && !captured.is_history; ++tries) {
    const std::optional<Nanos> step = StepIfRanksDiffer(captured.files, options.round_up);
    if (!step) break;
    if (tries == kMostTries) {
      Warn(
          "The ranks traced different steps, so waits between them cannot be told. Use "
          "--duration.");
      break;
    }
    options.round_up =
        std::clamp<std::int64_t>(2 * tries * captured.lead_time / *step, 2, 1'000'000);
    ShowProgress(fmt::format(
        "The ranks traced different steps. Asking again, for a start at a multiple of {}.",
        Counted(options.round_up, "step")));
    Captured again = CaptureAgain(fleet, request);
    Discard(again.is_whole ? captured : again);
    if (!again.is_whole) {
      Warn("The first traces are kept, although they show different steps.");
      captured.is_whole = false;
      break;
    }
    captured = std::move(again);
  }
  return captured;
}

}  // namespace

ExitCode RunCapture(CaptureFlags flags) {
  Reservation& reservation = flags.request.reservation;
  static_cast<void>(Selection::Parse(reservation.choice.ranks));
  CheckOptions(reservation.options);
  if (!flags.list && flags.request.folder.empty())
    throw UsageError(
        "Name a folder for the traces with --output, or see what is running with --list.");
  ResolveSlurmJob(reservation.choice.job, flags.fleet.hosts);
  Fleet fleet(flags.fleet, Warn);
  if (flags.list) return List(fleet, reservation.choice, flags.format);

  MakeFolders(flags.request.folder);
  const Captured captured = reservation.options.steps > 0 ? CaptureSameSteps(fleet, flags.request)
                                                          : CaptureDuration(fleet, flags.request);
  if (captured.files.empty()) throw Error("No trace was taken.");
  for (const std::string& warning : UnmetOptions(captured, reservation.options)) Warn(warning);
  for (const std::string& warning : UnmetSteps(captured, reservation.options.steps)) Warn(warning);
  RunSummary({.paths = captured.files, .format = flags.format});
  return captured.is_whole ? kDone : kFailed;
}

}  // namespace stepscope
