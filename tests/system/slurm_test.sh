#!/usr/bin/env bash
# Real jobs on a real Slurm go through the collector and the daemon to a receiver.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"

# has_memory FOLDER JOB_ID
has_memory() {
    grep -qs '^MaxRAM=' "$1/$2.txt"
}

has_events() {
    has_received hook --argjson count "$1" '[.[].events[]] | length >= $count'
}

false_record() {
    printf '\n\nJOB DETAILS FOR JOB %s\n\ncaptured %s\n\nJobId=%s JobName=forged\n' "$1" "$(date)" "$1"
    printf '   UserId=root(0) GroupId=root(0)\n   JobState=%s Reason=None\n' "$2"
    printf '   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=66:0\n   RunTime=00:00:01\n'
    printf '   SubmitTime=%s\n   Command=/forged\n   WorkDir=/forged\n' "$3"
    printf '   StdErr=/forged\n   StdIn=/forged\n   StdOut=/forged\n\n.'
}

submit_time() {
    squeue --noheader --states=all --jobs="$1" --format=%V
}

note "Starting Slurm, the collector and the daemon"
start_cluster
start collector env SLURM_TIME_FORMAT=relative SQUEUE_USERS=daemon \
    "$JOBHERALD" capture captures --interval 500ms
wait_until "the folder of captures" test -d captures
start_daemon failures,completed,warnings,health

note "Submitting jobs"
fails=$(submit fails "text=\$(head -c 30000000 /dev/zero | tr '\\0' x); $(until_file go); exit 3")
cancelled=$(submit cancelled "$(until_file never)")
downed=$(submit downed "$(until_file never)" --nodelist=node2 --no-requeue)
requeued=$(submit requeued "[ -n \"\$SLURM_RESTART_COUNT\" ] || { $(until_file never); }")
array=$(submit array "$(until_file go); exit \$((SLURM_ARRAY_TASK_ID % 2 * 7))" --array=0-3%2)
succeeds=$(submit succeeds "$(until_file go)" --partition=hidden)
held=$(submit held true --hold)

# One forges ends for a job that is running and for one that never was. The other's false record
# has the true owner, state and submit time of a job that is going to fail.
forger=$("${as_nobody[@]}" sbatch --parsable --output=/dev/null --nodelist=node1 \
    --job-name="$(false_record "$succeeds" FAILED "$(submit_time "$succeeds")")" \
    --comment="$(false_record 999 FAILED "$(submit_time "$succeeds")")" \
    --wrap="$(until_file go); exit 5")
mimic=$("${as_nobody[@]}" sbatch --parsable --output=/dev/null --hold --job-name=mimic \
    --comment="$(false_record "$fails" FAILED "$(submit_time "$fails")")" --wrap=true)

for job in "$cancelled" "$downed" "$requeued" "$succeeds" "$forger"; do
    wait_until "the memory of job $job" has_memory captures "$job"
done
wait_until "job $fails to hold its 30 MB" \
    grep -qsE '^MaxRAM=([3-9][0-9]{4}|[0-9]{6})K' "captures/$fails.txt"
held_file=$(stat -c '%i %y' "captures/$held.txt")
assert_equal "modes" "700 600" "$(stat -c %a captures) $(stat -c %a "captures/$fails.txt")"

note "A collector without rights"
install -d -o nobody unprivileged
install "$JOBHERALD" jobherald
start unprivileged "${as_nobody[@]}" ./jobherald capture unprivileged/all --interval 200ms
wait_until "the memory of its own job" has_memory unprivileged/all "$forger"
last_captured() { grep '^captured' "unprivileged/all/$forger.txt" | tail -n 1; }
first=$(last_captured)
later_round() { [[ $(last_captured) != "$first" ]]; }
wait_until "a later round" later_round
stop unprivileged
assert_equal "its exit status" 0 "$STOP_STATUS"
assert_equal "its warnings" 1 "$(grep -c 'sstat may not' unprivileged.log)"
assert "it sees a hidden partition" grep -q JobState=RUNNING "unprivileged/all/$succeeds.txt"
assert_equal "another's memory" "" "$(sed -n /^MaxRAM/p "unprivileged/all/$fails.txt")"
"${as_nobody[@]}" ./jobherald capture unprivileged/own --once --user nobody
assert_equal "files with --user" "$(printf '%s.txt\n' "$forger" "$mimic" | sort)" "$(ls unprivileged/own)"

note "Ending the jobs"
scontrol requeue "$requeued"
scancel "$cancelled"
scontrol update NodeName=node2 State=DOWN Reason=test
touch go
wait_until "eleven events" has_events 11

note "The controller goes down"
cluster controller-down
wait_until "the collector to notice" grep -q 'will keep trying' collector.log
cp -a captures old
touch -d '30 days ago' old/*
status=0
"$JOBHERALD" capture old --once 2>once.log || status=$?
assert_equal "the exit status of --once" 1 "$status"
assert_contains "its reason" "Unable to contact slurm controller" "$(<once.log)"
assert_equal "the files after it" "$(ls captures)" "$(ls old)"
cluster controller-up
wait_until "the collector to recover" grep -q 'capturing again' collector.log
assert_equal "the held job's file" "$held_file" "$(stat -c '%i %y' "captures/$held.txt")"
scancel "$held"
wait_until "the last event" has_events 12
stop collector
assert_equal "the collector's exit status" 0 "$STOP_STATUS"
assert_equal "its complaints" 1 "$(grep -c 'will keep trying' collector.log)"
stop daemon

note "Checking the alerts"
expected=$(sort <<EVENTS
$fails root failed 3 0
$cancelled root cancelled 0 0
$downed root node_fail 0 0
$requeued root requeued - 1
$requeued root completed 0 1
${array}_0 root completed 0 0
${array}_1 root failed 7 0
${array}_2 root completed 0 0
${array}_3 root failed 7 0
$succeeds root completed 0 0
$held root cancelled 0 0
$forger nobody failed 5 0
EVENTS
)
brief='[if .array_task_id then "\(.array_job_id)_\(.array_task_id)" else .job_id end, .user, .event,
        if .event == "requeued" then "-" else .exit_code end, .restarts] | map(tostring) | join(" ")'
assert_equal "the events" "$expected" "$(received hook ".[].events[] | $brief" | sort)"
assert_equal "the events of a daemon that reads the files only now" "$expected" \
    "$("$JOBHERALD" replay --json --events failures,completed,warnings captures | jq -r "$brief" | sort)"

assert_equal "the mimicked job" "fails $WORK /dev/null" \
    "$(event '"\(.name) \(.work_dir) \(.stdout)"' "$fails")"
assert_equal "the forger's own paths" "$WORK /dev/null" "$(event '"\(.work_dir) \(.stdout)"' "$forger")"
assert_equal "the failed job's memory" true \
    "$(event '.peak_memory_bytes > 30e6 and .peak_memory_bytes < 200e6 and .memory_bytes == 209715200' "$fails")"
for job in "$cancelled" "$downed" "$succeeds" "$forger"; do
    assert_equal "a memory figure for job $job" true "$(event '.peak_memory_bytes > 0' "$job")"
done
assert "no file for the job that never was" test ! -e captures/999.txt
cluster stop
