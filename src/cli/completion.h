#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// A shell's script passes the words so far to `stepscope __complete`, so no script lists a name.
namespace stepscope {

// What the parser knows of a flag or a positional.
struct ArgumentSyntax {
  std::string name;   // As in --format or PATH.
  std::string value;  // As the help shows it, as in LIST or host|device. Empty for a switch.
  std::string help;
  bool repeats = false;
};

struct CommandSyntax {
  std::string name;  // Empty for the program itself.
  std::string help;
  std::vector<ArgumentSyntax> flags;
  std::vector<ArgumentSyntax> positionals;
};

// What the last of `words`, which follow the program's name, may become. The first line is "files",
// "program" or "words". After "words", each line has a word, and maybe a tab and its meaning.
[[nodiscard]] std::string Complete(std::span<const CommandSyntax> commands,
                                   std::span<const std::string> words);

// For bash, zsh or fish. The build makes this from packaging/completion.
[[nodiscard]] std::string_view CompletionScript(std::string_view shell);

}  // namespace stepscope
