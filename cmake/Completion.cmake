# The shells' completion scripts: compiled into the program, and installed where each shell looks.
set(scripts ${PROJECT_SOURCE_DIR}/packaging/completion/stepscope)
foreach(shell bash zsh fish)
  file(READ ${scripts}.${shell} ${shell}_script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts}.${shell})
endforeach()
file(CONFIGURE OUTPUT completion_scripts.cc @ONLY CONTENT [[
#include "cli/completion.h"
std::string_view stepscope::CompletionScript(std::string_view shell) {
  if (shell == "bash") return R"script(@bash_script@)script";
  if (shell == "zsh") return R"script(@zsh_script@)script";
  return R"script(@fish_script@)script";
}
]])
target_sources(stepscope_cli PRIVATE ${PROJECT_BINARY_DIR}/completion_scripts.cc)

install(FILES ${scripts}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME stepscope)
install(FILES ${scripts}.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Under /usr, Debian's zsh looks only in the second.
foreach(folder site-functions vendor-completions)
  install(FILES ${scripts}.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} RENAME _stepscope)
endforeach()
