#include "daemon/capture/capture.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/units.h"
#include "control/api/tracer.h"

namespace stepscope {

namespace {

constexpr Nanos kPause = 100 * kMillisecond;

std::int64_t CountAt(const std::vector<JobProcess>& processes, Stage stage) {
  return std::ranges::count(processes, stage, &JobProcess::stage);
}

bool IsUnfinished(const Fleet::Member& member) {
  return std::ranges::any_of(member.report.processes, [](const JobProcess& process) {
    return process.stage < Stage::kDone;
  });
}

class Session {
 public:
  Session(Fleet& fleet, const CaptureRequest& request, const Say& progress, const Say& warn)
      : fleet_(fleet), request_(request), progress_(progress), warn_(warn) {}

  void Reserve() {
    const Nanos deadline = SteadyClock() + request_.timeout;
    while (true) {
      fleet_.Ask("reserve/" + id_, [&] { return ToJson(request_.reservation); });
      const std::vector<JobProcess> processes = fleet_.Processes();
      if (MayGrow(processes)) {
        Show("Waiting for jobs to find a daemon that has just started.");
      } else if (CountAt(processes, Stage::kQueued) > 0) {
        Show("Waiting for an earlier capture.");
      } else {
        return CheckFound(processes);
      }
      if (SteadyClock() > deadline)
        throw Error("The wait ran out before the trace began. Try again, or raise --timeout.");
      Pause();
    }
  }

  void Trace(Captured& captured) {
    constexpr Nanos kMargin = 300 * kMillisecond, kPerHost = 4 * kMillisecond;
    const TraceOptions& options = request_.reservation.options;
    for (const JobProcess& process : fleet_.Processes())
      captured.lead_time = std::max(captured.lead_time, std::min(process.lead_time, 120 * kSecond));
    captured.is_history = std::ranges::all_of(fleet_.members(), [](const Fleet::Member& member) {
      return member.is_lost || member.report.processes.empty() || member.report.is_recorder;
    });
    // Each is told how long to wait, not when, so hosts' clocks need not agree.
    const Nanos start = SteadyClock() +
                        (captured.is_history ? 0 : captured.lead_time + options.warm_up + kMargin) +
                        kPerHost * std::ssize(fleet_.members());
    fleet_.Ask(
        "start/" + id_, [&] { return std::to_string(start - SteadyClock()); }, IsUnfinished);
    const std::int64_t count = std::ssize(fleet_.Processes());
    Show(captured.is_history
             ? fmt::format("Asked {} for recent history.", Counted(count, "process"))
             : fmt::format("Asked {} for {}. PyTorch can crash if a job exits during a trace.",
                           Counted(count, "process"),
                           options.steps > 0 ? Counted(options.steps, "step")
                                             : FormatDuration(options.duration)));
    while (SteadyClock() < start + options.duration + request_.timeout) {
      const std::vector<JobProcess> processes = fleet_.Processes();
      const std::int64_t over =
          CountAt(processes, Stage::kDone) + CountAt(processes, Stage::kFailed);
      if (over == std::ssize(processes)) return;
      if (over * 4 / count > 0) {
        Show(fmt::format("{}% have finished.", over * 4 / count * 25));
      } else if (CountAt(processes, Stage::kTracing) > 0) {
        Show("Tracing.");
      }
      Pause();
      fleet_.Ask("watch/" + id_, {},
                 [&](const Fleet::Member& member) { return !member.report.processes.empty(); });
    }
  }

  void Fetch(Captured& captured) {
    constexpr int kAtOnce = 16;
    struct Wanted {
      const Fleet::Member* member;
      const JobProcess* process;
      std::string path;
    };
    std::vector<Wanted> wanted;
    for (const Fleet::Member& member : fleet_.members()) {
      if (member.is_lost) captured.is_whole = false;
      for (const JobProcess& process : member.report.processes) {
        if (member.is_lost) break;
        const std::string name = NameOf(process, member.report);
        if (process.stage != Stage::kDone) {
          captured.is_whole = false;
          if (process.missed_start) captured.missed_start = true;
          warn_(fmt::format("No trace from {}. {}", name,
                            process.stage == Stage::kFailed
                                ? process.remark
                                : "It did not finish in time. It may be hung or running "
                                  "torch.profiler; --timeout waits longer."));
          continue;
        }
        if (!process.remark.empty()) warn_(fmt::format("{}: {}", name, process.remark));
        wanted.push_back(
            {&member, &process,
             NewTracePath(request_.folder, process.rank, member.report.host, process.pid)});
      }
    }
    if (!wanted.empty())
      Show(fmt::format("Fetching {} into {}.", Counted(std::ssize(wanted), "trace"),
                       request_.folder));
    ParallelFor(kAtOnce, wanted.size(), [&](std::size_t index) {
      Wanted& trace = wanted[index];
      try {
        OutputFile file(trace.path, false);
        fleet_.Download(*trace.member, fmt::format("trace/{}/{}", id_, trace.process->pid),
                        [&](std::string_view bytes) {
                          CheckSignals(0);
                          file.Write(bytes);
                        });
        file.Commit();
      } catch (const Error& error) {
        warn_(fmt::format("No trace from {}. Fetching it from {} failed: {}",
                          NameOf(*trace.process, trace.member->report),
                          trace.member->address.Text(), error.what()));
        trace.path.clear();
      }
    });
    for (const Wanted& trace : wanted) {
      if (!trace.path.empty()) captured.files.push_back(trace.path);
    }
    if (captured.files.size() < wanted.size()) captured.is_whole = false;
  }

  void Release() { fleet_.Ask("release/" + id_); }

 private:
  // Whether it is worth waiting for more processes to turn up.
  [[nodiscard]] bool MayGrow(const std::vector<JobProcess>& processes) const {
    const Choice& choice = request_.reservation.choice;
    const bool wants_all = choice.pids.empty() && choice.ranks.empty();
    const bool is_short =
        processes.empty() || (wants_all && std::ssize(processes) < processes[0].world_size);
    return is_short && std::ranges::any_of(fleet_.members(), [](const Fleet::Member& member) {
             return !member.is_lost && member.report.is_new;
           });
  }

  void CheckFound(const std::vector<JobProcess>& processes) const {
    if (std::ranges::all_of(fleet_.members(), &Fleet::Member::is_lost))
      throw Error("No daemon can be used. Start the job with `stepscope daemon -- COMMAND`.");
    if (processes.empty())
      throw Error(
          "No running PyTorch process fits. `stepscope capture --list` shows those that there are. "
          "A job "
          "must be started under `stepscope daemon --`, or with KINETO_USE_DAEMON=1.");
    std::set<std::pair<std::string, std::int64_t>> ranks;
    for (const JobProcess& process : processes) {
      if (process.job != processes[0].job ||
          (process.rank && !ranks.emplace(process.job, *process.rank).second))
        throw Error(
            "Several jobs are running. Choose one with --slurm-job, --hosts or --pids; --list "
            "shows them.");
    }
    for (const std::int64_t pid : request_.reservation.choice.pids) {
      if (std::ranges::find(processes, pid, &JobProcess::pid) == processes.end())
        warn_(fmt::format("No daemon knows process {}.", pid));
    }
  }

  void Show(const std::string& state) {
    if (std::exchange(shown_, state) != state) progress_(state);
  }

  void CheckSignals(Nanos wait) const {
    if (const auto signal = signals_.Wait(wait); signal && Signals::AsksToEnd(signal->number))
      throw Interrupted();
  }
  void Pause() const { CheckSignals(kPause + kMillisecond * std::ssize(fleet_.members())); }

  Fleet& fleet_;
  const CaptureRequest& request_;
  const Say& progress_;
  const Say& warn_;
  Signals signals_;
  std::string id_ = fmt::format("{:020}-{}", WallClock(), RandomHex(8));
  std::string shown_;
};

}  // namespace

Captured Capture(Fleet& fleet, const CaptureRequest& request, const Say& progress,
                 const Say& warn) {
  Session session(fleet, request, progress, warn);
  Captured captured;
  try {
    session.Reserve();
    session.Trace(captured);
    session.Fetch(captured);
  } catch (...) {
    session.Release();
    throw;
  }
  session.Release();
  return captured;
}

}  // namespace stepscope
