#include "daemon/daemon.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "daemon/dyno.h"
#include "process/child.h"
#include "process/folders.h"
#include "process/job_files.h"
#include "process/signal_relay.h"
#include "telemetry/sinks/scrapes.h"

namespace stepscope {

namespace {

// See stepscope_daemon.py.
void DeferKineto(Environment& environment, const Say& say) {
  // For a PyTorch 2.4 that the module does not reach. Later ones ignore it.
  if (Variable("KINETO_DAEMON_INIT_DELAY_S").empty())
    environment["KINETO_DAEMON_INIT_DELAY_S"] = "3";
  try {
    const std::string path = Variable("PYTHONPATH");
    environment["PYTHONPATH"] = (JobFiles() / "torch").string() + (path.empty() ? "" : ':' + path);
    environment["STEPSCOPE_DAEMON"] = "1";
  } catch (const Error& error) {
    say(
        fmt::format("PyTorch will start CUDA during its import, and ignore a later "
                    "CUDA_VISIBLE_DEVICES. {}",
                    error.what()));
  }
}

Environment JobEnvironment(const std::string& folder, const std::string& trace_folder,
                           const Say& say) {
  // Only a base config can change how often PyTorch polls. The user's own settings stay.
  const std::string inherited = Variable("KINETO_CONFIG");
  OutputFile config(folder + "/kineto.conf", true);
  config.Write("ON_DEMAND_CONFIG_UPDATE_INTERVAL_SECS=1\n" +
               ReadSmallFile(inherited.empty() ? "/etc/libkineto.conf" : inherited).value_or(""));
  config.Commit();
  Environment environment{{"KINETO_USE_DAEMON", "1"},
                          {"KINETO_CONFIG", folder + "/kineto.conf"},
                          {"KINETO_IPC_SOCKET_DIR", folder},
                          {"KINETO_ONDEMAND_TRACE_DIR", trace_folder + '/'}};
  DeferKineto(environment, say);
  return environment;
}

std::string PreparedFolder(const std::string& path) {
  if (path.empty()) return "";
  MakeFolders(path);
  return (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
}

}  // namespace

int ServeJobs(const DaemonOptions& options, const Say& say) {
  const Signals signals(!options.command.empty());
  std::optional<PrivateFolder> folder;
  if (!options.command.empty()) folder.emplace();
  Telemetry telemetry(options.telemetry, say);
  KinetoTracer tracer(telemetry, (folder ? 1 : 5) * kSecond, say);
  const KinetoSocket socket(
      folder ? folder->path() : Variable("KINETO_IPC_SOCKET_DIR"),
      [&](Sender sender, const KinetoMessage& message) { return tracer.OnPoll(sender, message); });

  std::optional<Listener> prometheus;
  if (options.prometheus) ServeScrapes(prometheus, *options.prometheus, telemetry, say);
  const std::string dyno_folder = PreparedFolder(options.dyno_folder);
  DynoService dyno_service(tracer, telemetry, dyno_folder, say);
  std::optional<Listener> dyno;
  if (options.dyno) {
    dyno.emplace(*options.dyno, nullptr,
                 [&](Connection& connection) { dyno_service.Serve(connection); });
    say(fmt::format("Answering dyno on {}, without authentication.", dyno->address().Text()));
  }
  const ApiServer api(tracer, options.api, say);
  say(fmt::format("Listening on {}.", api.address().Text()));

  std::optional<Child> job;
  // Traces for dyno must outlive the private folder.
  if (folder)
    job.emplace(options.command,
                JobEnvironment(folder->path(),
                               !dyno                 ? folder->path()
                               : dyno_folder.empty() ? "/tmp"
                                                     : dyno_folder,
                               say),
                signals);
  std::optional<SignalRelay> relay;
  if (job) relay.emplace(job->pid());
  while (!job || !job->ExitCode()) {
    const auto signal = signals.Wait(2 * kSecond);
    if (signal && relay) relay->Forward(*signal);
    if (signal && !job && Signals::AsksToEnd(signal->number)) return 0;
    tracer.Update();
  }
  // So that a capture learns that the job has ended, rather than that we are gone.
  for (const Nanos until = SteadyClock() + 10 * kSecond;
       tracer.HasCaller() && SteadyClock() < until;)
    static_cast<void>(signals.Wait(50 * kMillisecond));
  return *job->ExitCode();
}

}  // namespace stepscope
