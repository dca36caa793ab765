# shellcheck shell=bash
# What the system tests share. A test is a bash script, NAME_test.sh, that sources this file.
# It passes by reaching its end, fails by `fail` or any failing command, and skips by `skip`.
#
#   SOURCE_DIR, BUILD_DIR   the checkout, and the build that tests/system/run was given
#   JOBHERALD               the program
#   WORK                    the test's own folder, removed at the end unless KEEP_WORK is set
set -Eeuo pipefail

SOURCE_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD_DIR=${BUILD_DIR:?run this test through tests/system/run}
JOBHERALD=$BUILD_DIR/jobherald
WORK=$(mktemp -d "${TMPDIR:-/tmp}/jobherald-system.XXXXXX")
export SOURCE_DIR JOBHERALD WORK
export no_proxy=127.0.0.1,localhost

# In seconds. Only a failing test waits as long as the limit.
WAIT_LIMIT=300
WAIT_STEP=0.1

declare -A PIDS=()
started_names=()
exit_commands=()

# Results

note() {
    echo "[${SECONDS}s] $*"
}

# tests/system/run shows this line even if the test passes.
report() {
    echo "REPORT: $*"
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Only for lack of root or namespaces. A missing package is a failure.
skip() {
    echo "SKIPPED: $*" >&2
    exit 77
}

need_root() {
    ((EUID == 0)) || skip "needs root"
}

# need_namespaces UNSHARE_OPTION...
need_namespaces() {
    unshare "$@" true 2>/dev/null || skip "needs namespaces: unshare $* is refused"
}

need_commands() {
    local name
    for name; do
        command -v "$name" >/dev/null || fail "$name is missing; scripts/test --system installs it"
    done
}

# assert_equal WHAT EXPECTED ACTUAL
assert_equal() {
    [[ $3 == "$2" ]] || fail "$1: expected '$2', got '$3'"
}

# assert_contains WHAT PART TEXT
assert_contains() {
    [[ $3 == *"$2"* ]] || fail "$1: expected '$2' in '$3'"
}

# assert WHAT COMMAND...
assert() {
    "${@:2}" || fail "$1: ${*:2}"
}

# wait_until WHAT COMMAND... repeats the command until it succeeds.
wait_until() {
    local deadline=$((SECONDS + WAIT_LIMIT))
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "waited ${WAIT_LIMIT}s for $1"
        sleep "$WAIT_STEP"
    done
}

# Processes

# start NAME COMMAND... runs it in the background, with its output in $WORK/NAME.log and its id in
# PIDS[NAME]. Not to be called in a subshell, which would forget the id.
start() {
    [[ -z ${PIDS[$1]:-} ]] || fail "$1 is already started"
    "${@:2}" >>"$WORK/$1.log" 2>&1 </dev/null &
    PIDS[$1]=$!
    started_names=("$1" "${started_names[@]}")
}

is_running() {
    [[ -n ${PIDS[$1]:-} ]] && kill -0 "${PIDS[$1]}" 2>/dev/null
}

# stop NAME [SIGNAL] waits for the end, forces it after a minute, and sets STOP_STATUS.
stop() {
    local pid=${PIDS[$1]:-} deadline=$((SECONDS + 60))
    [[ -n $pid ]] || return 0
    {
        kill -s "${2:-TERM}" "$pid" || true
        while is_running "$1"; do
            ((SECONDS < deadline)) || kill -s KILL "$pid" || true
            sleep 0.05
        done
        export STOP_STATUS=0
        wait "$pid" || STOP_STATUS=$?
    } 2>/dev/null
    unset "PIDS[$1]"
}

# at_exit COMMAND... runs it at the end, last in first out, before the started processes are stopped.
at_exit() {
    exit_commands=("$(printf '%q ' "$@")" "${exit_commands[@]}")
}

clean_up() {
    local status=$? item
    trap - ERR
    set +e
    for item in "${exit_commands[@]}"; do eval "$item"; done
    for item in "${started_names[@]}"; do stop "$item"; done
    if ((status != 0 && status != 77)); then
        find "$WORK" -maxdepth 1 -name '*.log' -exec tail -v -n 30 {} + >&2
    fi
    if [[ -n ${KEEP_WORK:-} ]]; then echo "Kept $WORK" >&2; else rm -rf --one-file-system "$WORK"; fi
    exit "$status"
}

trap clean_up EXIT
trap 'exit 1' HUP INT TERM
trap 'echo "${BASH_SOURCE[0]}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR

# Loopback

# Prints a port that is unused for TCP and UDP, and never the same one twice. It lies below the
# kernel's own range, so that no outgoing connection takes it in the meantime.
free_port() {
    local port hex
    while true; do
        port=$((20000 + RANDOM % 12000))
        printf -v hex ':%04X ' "$port"
        grep -qsF "$hex" "$WORK/ports" /proc/net/{tcp,udp}{,6} || break
    done
    echo "$hex" >>"$WORK/ports"
    echo "$port"
}

# start_receiver NAME starts a web server that answers 200. It appends each body that it accepts to
# $WORK/NAME.bodies, and each that it refuses to $WORK/NAME.refused, one a line.
start_receiver() {
    receiver_answers "$1" 200
    touch "$WORK/$1.bodies" "$WORK/$1.refused"
    start "$1" "$BUILD_DIR/tests/system_receiver" "$WORK/$1".{port,status,bodies,refused}
    wait_until "the receiver $1" test -s "$WORK/$1.port"
}

receiver_url() {
    echo "http://127.0.0.1:$(<"$WORK/$1.port")/hook"
}

# receiver_answers NAME STATUS
receiver_answers() {
    echo "$2" >"$WORK/$1.status.new"
    mv "$WORK/$1.status.new" "$WORK/$1.status"
}

# received NAME JQ_ARGUMENT... runs jq on the array of accepted bodies.
received() {
    jq --slurp --raw-output --compact-output "${@:2}" "$WORK/$1.bodies"
}

# has_received NAME JQ_ARGUMENT... succeeds if the filter gives true. For wait_until.
has_received() {
    received "$1" --exit-status "${@:2}" >/dev/null 2>&1
}

# Captures

# write_failure FOLDER JOB_ID writes a real capture of a failed job, under another id. It is dated
# today, or a first scan would take it for history.
write_failure() {
    sed -E -e "s/242645/$2/g" \
        -e "s/^captured ... Aug 25 (.*) 2025/captured $(LC_ALL=C date -u '+%a %b %e \1 %Y')/" \
        "$SOURCE_DIR/tests/captures/site/242645.txt" >"$1/$2.tmp"
    mv "$1/$2.tmp" "$1/$2.txt"
}
