#include "record/collect/record.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "process/child.h"
#include "process/folders.h"
#include "process/job_files.h"
#include "record/collect/device_traces.h"
#include "record/collect/history_tracer.h"

namespace stepscope {

namespace {

namespace fs = std::filesystem;

// A source is a library that the vendor's driver loads into the job when a variable names it.
void AddGpuSource(const fs::path& files, Environment& environment, const Say& say) {
  constexpr const char* kVariable = "CUDA_INJECTION64_PATH";
  const fs::path source = files / "libstepscope_cupti.so";
  const bool has_driver = fs::exists("/proc/driver/nvidia") || fs::exists("/dev/dxg");
  if (!Variable(kVariable).empty())
    return say(fmt::format("GPU work is not recorded, since {} names another tool.", kVariable));
  if (fs::exists(source)) environment[kVariable] = source;
  if (has_driver && !fs::exists(source))
    say("Stepscope was built without CUPTI's headers, so the history has no GPU work.");
  if (!has_driver)
    say(fs::exists("/dev/kfd")
            ? "The history has no work of AMD GPUs. Only PyTorch's profiler can trace it."
            : "There is no NVIDIA driver, so only the host is recorded.");
}

// Forcing records out of a GPU's tracer loses the work that still runs, so it is left until a hang
// is likely. Half the time lets them reach the hang's traces even if it began late in a step.
void LimitGpuStalls(Nanos hang_after, Environment& environment) {
  constexpr const char* kVariable = "STEPSCOPE_GPU_STALL_SECONDS";
  if (hang_after > 0 && Variable(kVariable).empty())
    environment[kVariable] = std::to_string(std::max<Nanos>(1, hang_after / 2 / kSecond));
}

Environment JobEnvironment(const RecordOptions& options, const Collector& collector,
                           const DeviceTraces& device_traces, const Say& say) {
  const fs::path files = JobFiles();
  const std::string python_path = Variable("PYTHONPATH");
  Environment environment{
      {kRecorderVariable, collector.Setting()},
      {"STEPSCOPE_RECORDER_LIBRARY", files / kRingLibrary},
      {"STEPSCOPE_RECORDER_OPTIONS",
       fmt::format("{} {}", options.shapes ? "shapes" : "", options.memory ? "memory" : "")},
      {"PYTHONPATH", (files / "torch").string() + (python_path.empty() ? "" : ':' + python_path)}};
  LimitGpuStalls(options.collector.hang_after, environment);
  const bool is_left_to_others = options.no_gpu || !Variable("CUDA_INJECTION64_PATH").empty();
  const bool may_profile = options.torch_profiler == "always" ||
                           (options.torch_profiler == "auto" && !is_left_to_others);
  environment["STEPSCOPE_TORCH_PROFILER"] =
      may_profile ? device_traces.Setting(options.torch_profiler) : "";
  if (!options.no_gpu) AddGpuSource(files, environment, say);
  return environment;
}

int FollowJob(const Child& job, Front& front, Collector& collector, const Say& say) {
  std::string last_failure;
  while (true) {
    // We get one ourselves when a scheduler signals every process.
    const auto own = front.signals().Wait(50 * kMillisecond);
    if (own && Signals::AsksToEnd(own->number)) collector.ExpectEnd();
    const std::optional<int> exit_code = job.PeekAtExitCode();
    try {
      for (const int number : front.TakeSignals()) {
        if (Signals::AsksToEnd(number)) collector.ExpectEnd();
        if (number == kDumpSignal) collector.AskForDump();
      }
      // Ctrl-Z does not reach us, and is no hang.
      if (!exit_code && !(front.is_stopped() && job.IsStopped())) collector.Follow();
    } catch (const std::bad_alloc&) {
      say("There was no memory for a copy of the history. Lower --buffer.");
    } catch (const std::exception& error) {
      if (std::exchange(last_failure, error.what()) != error.what()) say(last_failure);
    }
    if (exit_code) return *exit_code;
  }
}

}  // namespace

Recorded RecordJob(const RecordOptions& options, Front& front, const Say& say) {
  MakeFolders(options.collector.folder);
  if (access(options.collector.folder.c_str(), W_OK) != 0)
    throw Error(fmt::format("{} cannot be written: {}. Choose another --output.",
                            options.collector.folder, LastError()));
  const DeviceTraces device_traces(options.collector.folder);
  Collector collector(options.collector, options.api.token_file, say);
  collector.on_request = [&](Word step) { device_traces.Ask(step); };
  HistoryTracer tracer(collector);
  std::optional<ApiServer> api;
  try {
    api.emplace(tracer, options.api, say);
  } catch (const Error& error) {
    say(fmt::format("`stepscope capture` will not reach this job. {}", error.what()));
  }
  std::optional<JobMetrics> metrics;
  if (options.metrics.is_wanted())
    metrics.emplace(options.metrics, options.collector.folder, collector, say);

  const Child job(options.command, JobEnvironment(options, collector, device_traces, say),
                  front.signals());
  front.JobStarted(job.pid());
  const int exit_code = FollowJob(job, front, collector, say);
  front.JobEnded(exit_code);
  tracer.AwaitCallers();
  api.reset();
  metrics.reset();
  return {exit_code, collector.Finish(), device_traces.Latest()};
}

}  // namespace stepscope
