#include "cli/program.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <new>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/manual.h"

namespace stepscope {
namespace {

ExitCode RunChosen(const CLI::App& app, const AllFlags& flags) {
  if (app.got_subcommand("completion")) {
    Print(CompletionScript(flags.shell));
    return kDone;
  }
  if (app.got_subcommand("summary")) return RunSummary(flags.reading);
  if (app.got_subcommand("report")) return RunReport(flags.table, flags.reading, flags.rows);
  if (app.got_subcommand("diff")) return RunDiff(flags.diff, flags.reading, flags.rows);
  if (app.got_subcommand("whatif")) return RunWhatIf(flags.what_if, flags.reading);
  if (app.got_subcommand("sql")) return RunSql(flags.query, flags.reading, flags.rows);
  if (app.got_subcommand("view")) return RunView(flags.view, flags.reading);
  if (app.got_subcommand("export")) return RunExport(flags.exporting, flags.reading);
#ifdef STEPSCOPE_JOBS
  if (app.got_subcommand("daemon")) return RunDaemon(flags.daemon);
  if (app.got_subcommand("capture")) return RunCapture(flags.capture);
  if (app.got_subcommand("record")) return RunRecord(flags.record);
  if (app.got_subcommand("doctor")) return RunDoctor(flags.python);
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
      "  stepscope whatif before --scale aten::mm=0.5\n"
      "  stepscope diff before after\n\n"
      "Coding agents: read ../share/stepscope/skills/stepscope/SKILL.md, from the installed "
      "program's folder.\n",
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
  if (words.size() == 2 && words[0] == "__manual") {
    Print(ManualTable(words[1]));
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
