# Completion for stepscope in fish. The program itself says what may come next.
function __stepscope_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -l answer ($program __complete $words[2..] "$word" 2>/dev/null)
    switch "$answer[1]"
        case files
            # Fish completes files for a command that it does not know.
            complete -C "__stepscope_files $word"
        case program
            __fish_complete_command
        case words
            string join \n -- $answer[2..]
    end
end
complete -c stepscope -f -a '(__stepscope_complete)'
