# shellcheck shell=bash
# Bash completion for jobherald. tests/integration/install_test.c compares it with --help.

_jobherald_flags() {
    local find="--config --state-dir --socket"

    case $1 in
    -*) echo --version ;;
    follow)
        echo --slack --teams --discord --ntfy --webhook --email --smtp --quote --detach --stop \
            --events --interval
        ;;
    run) echo --config --slack --teams --discord --ntfy --webhook --email --smtp --state-dir ;;
    replay) echo --config --events --jobs --json ;;
    check) echo --config --reload ;;
    test) echo --config --user ;;
    status) echo "$find" --json ;;
    queue) echo "$find" --json --since ;;
    explain) echo "$find" --json --owner --failed-tasks ;;
    history) echo "$find" --json --owner --user --account --node --events --since --last ;;
    report) echo "$find" --json --since --until --month --account --by --csv --html --from-slurm ;;
    me) echo "$find" --json --for ;;
    mute)
        echo "$find" --json --for --until --starts --why --to --events --user --group --account \
            --partition --qos --name --node --cluster --comment --command --work-dir \
            --interactive --previous-state --cancelled-by --exit-code --cause --min-runtime
        ;;
    unmute | backup) echo "$find" ;;
    restore) echo --config --state-dir ;;
    capture) echo --config --interval --keep --once --user --logs --signatures --copy-settings ;;
    why) echo --json --signatures ;;
    diagnose) echo --json --completed --signatures ;;
    esac
}

# Where this offers nothing, bash offers file names.
_jobherald() {
    local word=$2 previous=$3 command=${COMP_WORDS[1]} offer

    if [[ $word == -* ]]; then
        offer=(-W "$(_jobherald_flags "$command") --help")
    elif ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        offer=(-W "follow run replay check test status queue explain history report me mute unmute backup
            restore capture diagnose why")
    elif [[ $previous == --events || $previous == events ]]; then
        offer=(-W "failures progress warnings nodes health all")
    elif [[ $previous == --user || $previous == --owner ]]; then
        offer=(-u)
    elif [[ $previous == --group ]]; then
        offer=(-g)
    elif [[ $previous == --logs ]]; then
        offer=(-W "off cause facts quote")
    elif [[ $previous == --by ]]; then
        offer=(-W "account partition node cause cluster")
    elif [[ $previous == me ]]; then
        offer=(-W "off on via events notify")
    elif [[ $previous == queue ]]; then
        offer=(-W "drop retry")
    else
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}

complete -o default -F _jobherald jobherald
