# shellcheck shell=bash
# Bash completion for jobherald. tests/integration/install_test.c compares it with --help.

_jobherald_flags() {
    case $1 in
    -*) echo --version ;;
    run) echo --config --slack --teams --discord --ntfy --webhook --email --smtp --state-dir ;;
    replay) echo --config --events --jobs --json ;;
    check) echo --config ;;
    test) echo --config --user ;;
    status | queue) echo --config --state-dir --json ;;
    explain) echo --config --state-dir --json --failed-tasks ;;
    history) echo --config --state-dir --json --user --account --node --events --since ;;
    report) echo --config --state-dir --json --since ;;
    capture) echo --interval --keep --once --user --logs --signatures ;;
    diagnose) echo --json --completed --signatures ;;
    esac
}

# Where this offers nothing, bash offers file names.
_jobherald() {
    local word=$2 previous=$3 command=${COMP_WORDS[1]} offer

    if [[ $word == -* ]]; then
        offer=(-W "$(_jobherald_flags "$command") --help")
    elif ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        offer=(-W "run replay check test status queue explain history report capture diagnose")
    elif [[ $previous == --events ]]; then
        offer=(-W "failures progress warnings nodes health all")
    elif [[ $previous == --user ]]; then
        offer=(-u)
    elif [[ $previous == queue ]]; then
        offer=(-W drop)
    else
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}

complete -o default -F _jobherald jobherald
