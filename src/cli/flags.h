#pragma once

#include <CLI/CLI.hpp>
#include <climits>

#include "cli/commands.h"
#ifdef STEPSCOPE_JOBS
#include "cli/jobs/flags.h"
#endif

namespace stepscope {

// Part of program.cc, since each file that includes the parser takes long to compile.

inline constexpr const char* kPathHelp = "Trace files, folders to search, or - for standard input";

inline void AddPaths(CLI::App& command, ReadingFlags& flags) {
  command.add_option("PATH", flags.paths, kPathHelp)->required()->type_name("");
}

inline void AddOpeningFlags(CLI::App& command, ReadingFlags& flags) {
  command
      .add_option("--step-marker", flags.step_marker,
                  "Find steps by this annotation, operator or Python function")
      ->type_name("NAME");
  command.add_option("--threads", flags.threads, "Default: all cores")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

inline void AddChoosingFlags(CLI::App& command, ReadingFlags& flags) {
  command.add_option("--rank", flags.ranks, "Only these ranks, as in 0,3,8-11")->type_name("LIST");
  command.add_option("--step", flags.steps, "Only these steps, as in 5-9")->type_name("LIST");
  command
      .add_option("--phase", flags.phase,
                  "Only steps of this phase, such as train, eval, prefill or decode")
      ->type_name("NAME");
  command.add_flag("--strict", flags.strict, "Exit with 3 if a trace lost events or links");
  AddOpeningFlags(command, flags);
}

inline void AddReadingFlags(CLI::App& command, ReadingFlags& flags) {
  command
      .add_option("--format", flags.format,
                  "Text for people, or every row and column as JSON or CSV")
      ->check(CLI::IsMember({"text", "json", "csv"}).description(""))
      ->type_name("text|json|csv");
  AddChoosingFlags(command, flags);
}

inline void AddViewFlags(CLI::App& command, ViewFlags& flags) {
  command.add_option("--port", flags.port, "Default: any free one")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  command.add_flag("--no-browser", flags.no_browser, "Only print the address");
  command
      .add_option("--cache", flags.cache_mb,
                  "Memory for open traces. Default: a quarter of the machine's")
      ->check(CLI::Range(0, INT_MAX).description(""))
      ->type_name("MB");
}

inline void AddExportFlags(CLI::App& command, ExportFlags& flags) {
  command
      .add_option("--to", flags.to, "Mended JSON, one timeline of all ranks, or an offline report")
      ->required()
      ->type_name("kineto|perfetto|html");
  command.add_option("--output", flags.output, "A folder for kineto, else a file")
      ->required()
      ->type_name("PATH");
  command
      .add_option("--range", flags.range, "Only this time since the first event, as in 120ms-1.5s")
      ->type_name("FROM-TO");
  command.add_flag("--force", flags.force, "Replace what is there");
}

inline void AddPeakFlags(CLI::App& command, ReadingFlags& flags) {
  const CLI::Validator positive = CLI::Range(1e-6, 1e12).description("");
  command.add_option("--gpu", flags.gpu, "Take the roofline's peaks from this part, as in H100")
      ->type_name("NAME");
  command.add_option("--peak-tflops", flags.peak_tflops, "Or give the peak arithmetic rate")
      ->check(positive)
      ->type_name("N");
  command.add_option("--peak-gbps", flags.peak_gbps, "And the peak memory bandwidth, in GB/s")
      ->check(positive)
      ->type_name("N");
}

inline void AddWhatIfFlags(CLI::App& command, WhatIfFlags& flags) {
  command.add_flag("--balance", flags.balance,
                   "Even out the work of all ranks, micro-batches and steps");
  command
      .add_option("--scale", flags.scales,
                  "Multiply the time of an operator, kernel, annotation, module or Python function")
      ->type_name("NAME=FACTOR")
      ->allow_extra_args(false);
  command.add_option("--scale-comm", flags.scale_comm, "Multiply the time of all transfers")
      ->type_name("FACTOR");
  command.add_option("--scale-host", flags.scale_host, "Multiply all host time but its waits")
      ->type_name("FACTOR");
}

inline void AddDiffFlags(CLI::App& command, DiffFlags& flags) {
  command.add_option("BEFORE", flags.before, "A trace, or a folder with one run")
      ->required()
      ->type_name("");
  command.add_option("AFTER", flags.after, "The same, after the change")->required()->type_name("");
  command
      .add_option("--measure", flags.measure,
                  "Default: device if both runs have device work; host for functions")
      ->type_name("host|device");
  command
      .add_option("--fail-over", flags.fail_over,
                  "Exit with 3 if the median or mean step grew by more than this, beyond noise")
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->type_name("PERCENT");
}

inline void AddTableFlags(CLI::App& command, TableFlags& flags, const char* grouping_help) {
  command.add_option("--group-by", flags.group_by, grouping_help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  command.add_option("--columns", flags.columns, "Only these columns, or all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  command
      .add_option("--sort", flags.sort, "By this column; add :asc or :desc to choose the direction")
      ->type_name("COLUMN");
  command
      .add_option("--limit", flags.limit,
                  "At most this many rows; 0 for all. Default: 20 as text, else all")
      ->check(CLI::Range(0, INT_MAX).description(""))
      ->type_name("N");
}

struct AllFlags {
  ReadingFlags reading;
  TableFlags rows;
  DiffFlags diff;
  WhatIfFlags what_if;
  ViewFlags view;
  ExportFlags exporting;
  std::string table;
  std::string query;
  std::string shell;
#ifdef STEPSCOPE_JOBS
  DaemonFlags daemon;
  CaptureFlags capture;
  RecordOptions record;
  std::string python;
#endif
};

inline void AddCommands(CLI::App& app, AllFlags& flags) {
  CLI::App& summary = *app.add_subcommand("summary", "What is slow, and why");
  AddPaths(summary, flags.reading);
  AddReadingFlags(summary, flags.reading);

  CLI::App& report = *app.add_subcommand(
      "report", "One table. Without PATH, its columns; without TABLE, the tables");
  report.add_option("TABLE", flags.table, "Such as ops, kernels or steps")->type_name("");
  report.add_option("PATH", flags.reading.paths, kPathHelp)->type_name("");
  AddReadingFlags(report, flags.reading);
  AddTableFlags(report, flags.rows, "Split rows further, as in shape,rank");
  AddPeakFlags(report, flags.reading);

  CLI::App& what_if = *app.add_subcommand("whatif", "Predict the step time after a change");
  AddPaths(what_if, flags.reading);
  AddWhatIfFlags(what_if, flags.what_if);
  AddReadingFlags(what_if, flags.reading);

  CLI::App& diff = *app.add_subcommand("diff", "What changed between two runs");
  AddDiffFlags(diff, flags.diff);
  AddReadingFlags(diff, flags.reading);
  AddTableFlags(diff, flags.rows, "Compare by op (the default), shape, kernel, module or function");

  CLI::App& sql = *app.add_subcommand("sql", "Query the tables with SQLite");
  sql.add_option("QUERY", flags.query, "One SELECT")->required()->type_name("");
  AddPaths(sql, flags.reading);
  AddReadingFlags(sql, flags.reading);
  AddTableFlags(sql, flags.rows, "Split the tables' rows further, as in shape,rank");
  AddPeakFlags(sql, flags.reading);

  CLI::App& view = *app.add_subcommand("view", "Explore the traces in a browser");
  AddPaths(view, flags.reading);
  AddViewFlags(view, flags.view);
  AddOpeningFlags(view, flags.reading);
  AddPeakFlags(view, flags.reading);

  CLI::App& exporting = *app.add_subcommand("export", "Write the traces or a report for others");
  AddPaths(exporting, flags.reading);
  AddExportFlags(exporting, flags.exporting);
  AddChoosingFlags(exporting, flags.reading);
  AddPeakFlags(exporting, flags.reading);

#ifdef STEPSCOPE_JOBS
  CLI::App& daemon =
      *app.add_subcommand("daemon", "Make running jobs traceable, and watch the machine");
  AddDaemonFlags(daemon, flags.daemon);

  CLI::App& capture = *app.add_subcommand("capture", "Trace a running job, and say what is slow");
  AddCaptureFlags(capture, flags.capture);

  CLI::App& record = *app.add_subcommand("record", "Run a job with the flight recorder");
  AddRecordFlags(record, flags.record);

  CLI::App& doctor = *app.add_subcommand("doctor", "Check that recording works on this machine");
  doctor.add_option("--python", flags.python, "The job's. Default: python, or else python3")
      ->type_name("FILE");
#endif

  CLI::App& completion = *app.add_subcommand("completion", "Print a shell's completion script");
  completion.add_option("SHELL", flags.shell, "As in: source <(stepscope completion bash)")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
      ->type_name("bash|zsh|fish");
}

}  // namespace stepscope
