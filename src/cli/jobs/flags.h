#pragma once

#include <CLI/CLI.hpp>

#include "base/units.h"
#include "cli/jobs/commands.h"

namespace stepscope {

// Part of program.cc, since each file that includes the parser takes long to compile.

inline CLI::Option* AddDuration(CLI::App& command, const char* flag, Nanos& duration,
                                const char* help, Nanos least = 0) {
  const auto take = [&duration, flag, least](const std::string& text) {
    const std::optional<Nanos> parsed = ParseDuration(text);
    if (!parsed)
      throw CLI::ValidationError(flag, "\"" + text + "\" is no time such as 500ms or 2s");
    if (*parsed < least)
      throw CLI::ValidationError(flag, "it must be at least " + FormatDuration(least));
    duration = *parsed;
  };
  return command.add_option_function<std::string>(flag, take, help)->type_name("TIME");
}

inline void AddTokenFlag(CLI::App& command, std::string& file) {
  command.add_option("--token-file", file, "Default: ~/.config/stepscope/token, made on first use")
      ->type_name("FILE");
}

inline void AddApiFlags(CLI::App& command, ApiOptions& api) {
  command
      .add_option("--listen", api.host, "For capture from other hosts, 0.0.0.0. Default: loopback")
      ->type_name("ADDRESS");
  command.add_option("--port", api.port, "Default: 1779, or any free one if that is taken")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  AddTokenFlag(command, api.token_file);
  CLI::Option* certificate =
      command.add_option("--tls-cert", api.tls_certificate, "Serve TLS with this PEM certificate")
          ->type_name("FILE");
  certificate->needs(command.add_option("--tls-key", api.tls_key, "And this key")
                         ->type_name("FILE")
                         ->needs(certificate));
}

inline void AddSinkFlags(CLI::App& command, TelemetryOptions& telemetry, std::string& prometheus) {
  command.add_option("--jsonl", telemetry.jsonl, "Append telemetry to this file, or - to print it")
      ->type_name("FILE");
  command.add_option("--prometheus", prometheus, "Serve telemetry at /metrics")
      ->type_name("[ADDRESS:]PORT");
  command.add_option("--otlp", telemetry.otlp, "Send telemetry to this OTLP/HTTP collector")
      ->type_name("URL");
  AddDuration(command, "--interval", telemetry.interval, "Between telemetry samples. Default: 10s",
              100 * kMillisecond);
}

inline void AddDaemonFlags(CLI::App& command, DaemonFlags& flags) {
  DaemonOptions& options = flags.options;
  command.add_option("COMMAND", options.command, "After --, the one job to serve")->type_name("");
  AddApiFlags(command, options.api);
  AddSinkFlags(command, options.telemetry, flags.prometheus);
  CLI::Option* dyno = command
                          .add_option("--dyno", flags.dyno,
                                      "Answer dynolog's client, without a token; it expects 1778")
                          ->type_name("[ADDRESS:]PORT");
  command.add_option("--dyno-folder", options.dyno_folder, "Let dyno name files in this folder")
      ->type_name("DIR")
      ->needs(dyno);
  command.footer("With a COMMAND, the exit code is the job's.");
}

inline void AddCaptureFlags(CLI::App& command, CaptureFlags& flags) {
  Choice& choice = flags.request.reservation.choice;
  TraceOptions& options = flags.request.reservation.options;
  command.add_option("--output", flags.request.folder, "The folder for the traces")
      ->type_name("DIR");
  command.add_flag("--list", flags.list, "Only show what is running");
  command.add_option("--hosts", flags.fleet.hosts, "As in a,node[01-04]:1780. Default: this host")
      ->type_name("LIST");
  command.add_option("--slurm-job", choice.job, "Only this job, on the hosts that squeue names")
      ->type_name("ID");
  command.add_option("--pids", choice.pids, "Only these processes")
      ->delimiter(',')
      ->type_name("LIST");
  command.add_option("--rank", choice.ranks, "Only these ranks, as in 0,3,8-11")->type_name("LIST");
  AddDuration(command, "--duration", options.duration, "Default: 500ms");
  command.add_option("--steps", options.steps, "Or this many optimizer steps")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  command.add_flag("--shapes", options.shapes, "Record operators' input shapes");
  command.add_flag("--stacks", options.stacks, "Record Python stacks");
  command.add_flag("--memory", options.memory, "Record allocations");
  command.add_flag("--flops", options.flops, "Record PyTorch's own FLOP counts");
  command.add_flag("--modules", options.modules, "Record TorchScript modules");
  command.add_option("--kineto", options.settings, "A raw setting; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  AddDuration(command, "--warm-up-time", options.warm_up,
              "Whole seconds, traced and discarded. Default: 1s");
  AddDuration(command, "--timeout", flags.request.timeout,
              "For the queue, and for late traces. Default: 2m");
  AddTokenFlag(command, flags.fleet.token_file);
  command
      .add_option("--tls-ca", flags.fleet.tls_authority,
                  "Use TLS, and trust these PEM certificates")
      ->type_name("FILE");
  command.add_option("--format", flags.format, "Of the summary or the list")
      ->check(CLI::IsMember({"text", "json", "csv"}).description(""))
      ->type_name("text|json|csv");
}

inline void AddRecordFlags(CLI::App& command, RecordOptions& options) {
  CollectorOptions& collector = options.collector;
  command.add_option("COMMAND", options.command, "After --, the job")->required()->type_name("");
  command
      .add_option("--output", collector.folder, "The folder for the traces; a new one for each run")
      ->required()
      ->type_name("DIR");
  command.add_flag("--shapes", options.shapes, "Record operators' input shapes");
  command.add_flag("--memory", options.memory, "Record allocations");
  command.add_flag("--no-gpu", options.no_gpu, "Leave the GPU's tracer to another tool");
  command
      .add_option("--torch-profiler", options.torch_profiler,
                  "Have it trace a few steps. Default: auto, for a device that we cannot record")
      ->check(CLI::IsMember({"auto", "always", "never"}).description(""))
      ->type_name("auto|always|never");
  command
      .add_option("--buffer", collector.buffer_mib, "History kept for each process. Default: 64")
      ->check(CLI::Range(1, 16'384).description(""))
      ->type_name("MIB");
  command
      .add_option("--sample-rate", collector.sample_rate,
                  "Samples of Python's stacks a second; 0 for none. Default: 100")
      ->check(CLI::Range(0, 1000).description(""))
      ->type_name("HZ");
  command
      .add_option("--slow-step", collector.slow_factor,
                  "Write when a step takes this many times the usual; 0 for never. Default: 3")
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->type_name("FACTOR");
  AddDuration(
      command, "--hang-after", collector.hang_after,
      "Write when there is neither a step nor work for this long; 0 for never. Default: 5m");

  const auto add_steps = [&](const char* flag, Word& count, const char* help, int least) {
    return command.add_option(flag, count, help)
        ->check(CLI::Range(least, 1'000'000'000).description(""))
        ->type_name("N");
  };
  Schedule& schedule = collector.schedule;
  CLI::Option* active =
      add_steps("--active", schedule.active,
                "Write windows of this many steps, as torch.profiler.schedule does", 1);
  add_steps("--skip-first", schedule.skip_first, "Steps before the first cycle", 0)->needs(active);
  add_steps("--wait", schedule.wait, "Steps before each window", 0)->needs(active);
  add_steps("--warm-up", schedule.warm_up, "Further steps before each window", 0)->needs(active);
  add_steps("--repeat", schedule.repeat, "How many windows. Default: no end", 0)->needs(active);
  AddSinkFlags(command, options.metrics.telemetry, options.metrics.prometheus);
  AddApiFlags(command, options.api);
  command.footer(
      "For every Python call and for modules, run the job under `stepscope daemon` and use\n"
      "`capture --stacks`.\n"
      "The exit code is the job's.");
}

}  // namespace stepscope
