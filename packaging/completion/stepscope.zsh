#compdef stepscope
# Completion for stepscope in zsh. The program itself says what may come next.
_stepscope() {
  local -a answer
  answer=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  case $answer[1] in
    files) compset -P '--[^=]#='; _files ;;
    program) _command_names -e ;;
    words)
      answer=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
      _describe stepscope answer
      ;;
  esac
}
# As a file on fpath this is the function's first call. Sourced, it only has to be registered.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _stepscope; else compdef _stepscope stepscope; fi
