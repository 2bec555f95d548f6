#include "cli/program.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <climits>
#include <new>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/console.h"
#ifdef STEPSCOPE_JOBS
#include "cli/jobs/flags.h"
#endif

namespace stepscope {
namespace {

constexpr const char* kPathHelp = "Trace files, folders to search, or - for standard input";

void AddPaths(CLI::App& command, ReadingFlags& flags) {
  command.add_option("PATH", flags.paths, kPathHelp)->required()->type_name("");
}

void AddOpeningFlags(CLI::App& command, ReadingFlags& flags) {
  command
      .add_option("--step-marker", flags.step_marker,
                  "Find steps by this annotation, operator or Python function")
      ->type_name("NAME");
  command.add_option("--threads", flags.threads, "Default: all cores")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void AddChoosingFlags(CLI::App& command, ReadingFlags& flags) {
  command.add_option("--rank", flags.ranks, "Only these ranks, as in 0,3,8-11")->type_name("LIST");
  command.add_option("--step", flags.steps, "Only these steps, as in 5-9")->type_name("LIST");
  command.add_flag("--strict", flags.strict, "Exit with 3 if a trace lost events or links");
  AddOpeningFlags(command, flags);
}

void AddReadingFlags(CLI::App& command, ReadingFlags& flags) {
  command
      .add_option("--format", flags.format,
                  "Text for people, or every row and column as JSON or CSV")
      ->check(CLI::IsMember({"text", "json", "csv"}).description(""))
      ->type_name("text|json|csv");
  AddChoosingFlags(command, flags);
}

void AddViewFlags(CLI::App& command, ViewFlags& flags) {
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

void AddExportFlags(CLI::App& command, ExportFlags& flags) {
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

void AddPeakFlags(CLI::App& command, ReadingFlags& flags) {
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

void AddDiffFlags(CLI::App& command, DiffFlags& flags) {
  command.add_option("BEFORE", flags.before, "A trace, or a folder with one run")
      ->required()
      ->type_name("");
  command.add_option("AFTER", flags.after, "The same, after the change")->required()->type_name("");
  command.add_option("--measure", flags.measure, "Default: device if both runs have device work")
      ->type_name("host|device");
  command
      .add_option("--fail-over", flags.fail_over,
                  "Exit with 3 if the median step grew by more than this, and more than its spread")
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->type_name("PERCENT");
}

void AddTableFlags(CLI::App& command, TableFlags& flags, const char* grouping_help) {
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
  ViewFlags view;
  ExportFlags exporting;
  std::string table;
  std::string query;
  std::string shell;
#ifdef STEPSCOPE_JOBS
  DaemonFlags daemon;
  CaptureFlags capture;
  RecordOptions record;
#endif
};

void AddCommands(CLI::App& app, AllFlags& flags) {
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

  CLI::App& diff = *app.add_subcommand("diff", "What changed between two runs");
  AddDiffFlags(diff, flags.diff);
  AddReadingFlags(diff, flags.reading);
  AddTableFlags(diff, flags.rows, "Compare by op (the default), shape, kernel or module");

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
#endif

  CLI::App& completion = *app.add_subcommand("completion", "Print a shell's completion script");
  completion.add_option("SHELL", flags.shell, "As in: source <(stepscope completion bash)")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
      ->type_name("bash|zsh|fish");
}

ExitCode RunChosen(const CLI::App& app, const AllFlags& flags) {
  if (app.got_subcommand("completion")) {
    Print(CompletionScript(flags.shell));
    return kDone;
  }
  if (app.got_subcommand("summary")) return RunSummary(flags.reading);
  if (app.got_subcommand("report")) return RunReport(flags.table, flags.reading, flags.rows);
  if (app.got_subcommand("diff")) return RunDiff(flags.diff, flags.reading, flags.rows);
  if (app.got_subcommand("sql")) return RunSql(flags.query, flags.reading, flags.rows);
  if (app.got_subcommand("view")) return RunView(flags.view, flags.reading);
  if (app.got_subcommand("export")) return RunExport(flags.exporting, flags.reading);
#ifdef STEPSCOPE_JOBS
  if (app.got_subcommand("daemon")) return RunDaemon(flags.daemon);
  if (app.got_subcommand("capture")) return RunCapture(flags.capture);
  if (app.got_subcommand("record")) return RunRecord(flags.record);
#endif
  std::cerr << app.help();
  return kWrongUsage;
}

CommandSyntax SyntaxOf(const CLI::App& command, const std::string& name) {
  CommandSyntax syntax{name, command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    (option->get_positional() ? syntax.positionals : syntax.flags)
        .push_back({option->get_name(),
                    option->get_expected_max() == 0 ? "" : option->get_type_name(),
                    option->get_description(), option->get_expected_max() > 1});
  }
  return syntax;
}

std::vector<CommandSyntax> SyntaxOfAll(const CLI::App& app) {
  std::vector<CommandSyntax> commands = {SyntaxOf(app, "")};
  for (const CLI::App* command : app.get_subcommands({}))
    commands.push_back(SyntaxOf(*command, command->get_name()));
  return commands;
}

std::string Explain(const CLI::App& app, const CLI::ParseError& error,
                    const std::vector<std::string>& words) {
  if (const std::vector<CLI::App*> chosen = app.get_subcommands(); !chosen.empty())
    return fmt::format("{}. See `stepscope {} --help`.", error.what(), chosen[0]->get_name());
  if (words.empty() || words[0].starts_with('-'))
    return fmt::format("{}. See `stepscope --help`.", error.what());
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return fmt::format("There is no command \"{}\". Choose from: {}.", words[0], Join(names, ", "));
}

ExitCode Dispatch(int argc, char** argv) {
  CLI::App app(
      "Stepscope says where the time of a PyTorch job's steps goes.\n\n"
#ifdef STEPSCOPE_JOBS
      "  stepscope record --output before --shapes -- python train.py\n"
#endif
      "  stepscope summary before\n"
      "  stepscope report ops before --group-by shape\n"
      "  stepscope diff before after\n",
      "stepscope");
  app.set_version_flag("--version", "stepscope " + std::string(Version()));
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a gate tripped.");
  AllFlags flags;
  AddCommands(app, flags);

  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (!words.empty() && words[0] == "__complete") {
    Print(Complete(SyntaxOfAll(app), std::span(words).subspan(1)));
    return kDone;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kDone;
  } catch (const CLI::ParseError& error) {
    throw UsageError(Explain(app, error, words));
  }
  return RunChosen(app, flags);
}

}  // namespace

int RunProgram(int argc, char** argv) {
  try {
    const ExitCode code = Dispatch(argc, argv);
    FlushOutput();
    return code;
  } catch (const UsageError& error) {
    Complain("error", error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    Complain("error", "Out of memory. Try fewer --threads, which reads fewer files at once.");
  } catch (const std::exception& error) {
    Complain("error", error.what());
  }
  return kFailed;
}

}  // namespace stepscope
