# Completion for stepscope in bash. The program itself says what may come next.
_stepscope() {
  local line=${COMP_LINE:0:COMP_POINT} words reply word
  # Not COMP_WORDS, which also breaks at = and :. Without -r, an escaped space stays in its word.
  read -a words <<<"$line"
  [[ $line == *[!\\][[:space:]] ]] && words+=("")
  mapfile -t reply < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${reply[0]-} in
    files) compopt -o default ;;
    program) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    words)
      # Bash replaces only what follows the last break.
      local kept=${words[-1]%"$2"}
      for word in "${reply[@]:1}"; do
        word=${word%%$'\t'*}
        COMPREPLY+=("${word#"$kept"}")
      done
      ;;
  esac
}
complete -F _stepscope stepscope
