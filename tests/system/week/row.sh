# shellcheck shell=bash
# What a row of the test `week` is written with. A row is one line and a function of the same name:
#
#   row missing_module wrong required "A Python module is missing"
#   missing_module() {
#       submit 'python3 -c "import einops"'
#       says einops
#   }
#
# The function does what the owner does, and names checks from judge.sh. Those are made later, when
# every job has ended and all mail has come. So a row must see to it that its jobs end.
# All rows run at once. In a row, LOGIN is its owner and JOB is the id that `submit` last got.

ROWS=()
declare -A KIND=() MARK=() TITLE=() OWNER=()

# row NAME wrong|healthy required|unmet TITLE
# A required row must pass. An unmet one must not: once it passes, it has to be marked required.
row() {
    [[ $# == 4 && $2 =~ ^(wrong|healthy)$ && $3 =~ ^(required|unmet)$ ]] || fail "a bad row: $*"
    [[ -z ${KIND[$1]:-} ]] || fail "two rows are named $1"
    [[ " ${WEEK_ROWS:-$1} " == *" $1 "* ]] || return 0
    ROWS+=("$1")
    # The login is in every mail, so it must hold no word that a check may look for.
    # shellcheck disable=SC2034 # for judge.sh
    KIND[$1]=$2 MARK[$1]=$3 TITLE[$1]=$4 OWNER[$1]=user${#ROWS[@]}
}

run_row() {
    ROW=$1 LOGIN=${OWNER[$1]}
    # shellcheck disable=SC2034 # dozens of rows wait at once
    WAIT_STEP=1
    "$ROW"
}

run_rows() {
    local name

    mkdir "$WORK/rows"
    for name in "${ROWS[@]}"; do
        start "rows/$name" run_row "$name"
    done
    for name in "${ROWS[@]}"; do
        wait "${PIDS[rows/$name]}" || fail "the row $name broke: $(<"$WORK/rows/$name.log")"
        unset "PIDS[rows/$name]"
    done
}

# What the owner does

# as_owner COMMAND... runs it in the owner's home.
as_owner() {
    inside_as "$LOGIN" env --chdir="/home/$LOGIN" "$@"
}

# submit SCRIPT [SBATCH_OPTION...]
submit() {
    printf '#!/bin/bash\n%s\n' "$1" | as_owner tee job.sh >/dev/null
    JOB=$(as_owner sbatch --parsable --job-name=work "${@:2}" job.sh)
}

# Ends the programs that run until they are released.
release() {
    as_owner touch released
}

# The owner stops the job. That is itself no news.
give_up() {
    as_owner scancel "$JOB"
}

# What a row can wait for

# await_file NAME waits for a file in the owner's home.
await_file() {
    wait_until "the file $1" test -e "$(outside "/home/$LOGIN/$1")"
}

has_events() {
    (($(inside jobherald history --json --user "$LOGIN" --events "$1" | wc -l) >= $2))
}

# await_events EVENT COUNT
await_events() {
    wait_until "$2 events $1" has_events "$1" "$2"
}

has_mail() {
    grep -rlZ -- "$LOGIN@" "$(outside /srv/mail)" | xargs -0 --no-run-if-empty cat | grep -- "$1" >/dev/null
}

# await_mail WORD waits until the owner has been sent a mail that holds it.
await_mail() {
    wait_until "a mail that says $1" has_mail "$1"
}

has_reason() {
    inside jobherald explain --json "$JOB" | jq --exit-status --arg reason "$1" \
        '.job.reason // "" | test($reason)' >/dev/null
}

# await_reason PATTERN waits until the daemon knows that the job waits for that reason.
await_reason() {
    wait_until "the reason $1" has_reason "$1"
}

# await_capture PATTERN
await_capture() {
    wait_until "$1 in the capture" grep -qs "$1" "$(outside "/var/lib/jobherald-captures/$JOB.txt")"
}

# Prints the job's run time, in seconds, at the last snapshot that has figures of its use.
last_sample() {
    awk '/^JOB DETAILS/ { measured = 0 }
         /^(MaxRAM|CPUSeconds)=/ { measured = 1 }
         measured && split($1, part, /[=:]/) == 4 && part[1] == "RunTime" {
             seconds = part[2] * 3600 + part[3] * 60 + part[4]
         }
         END { print seconds + 0 }' "$(outside "/var/lib/jobherald-captures/$JOB.txt")"
}

# Adds a sample to the array `samples` if there is a new one. The first is stale, and is not counted.
has_outlasted() {
    local sample
    sample=$(last_sample)
    ((sample == samples[-1])) || samples+=("$sample")
    ((${#samples[@]} > 8 && samples[-1] - samples[1] >= IDLE_AFTER * 3 / 2))
}

# Waits for the job to make the file `ready`, and then for half as much again as `idle` needs, by the
# collector's own samples. The row `deadlock` shows that this is long enough.
outlast_idle() {
    local samples

    await_file ready
    await_capture JobState=RUNNING
    samples=("$(last_sample)")
    wait_until "samples of job $JOB" has_outlasted
}
