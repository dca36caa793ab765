#!/usr/bin/env bash
# On a real Slurm with accounting: `report`, `report --from-slurm` and sacct count the same jobs, and
# the estimate of messages is what the daemon sent.
# shellcheck disable=SC2016 # the variables of jq, awk and the jobs are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"
need_commands slurmdbd mariadbd smtp-sink

# as LOGIN COMMAND...
as() {
    setpriv --reuid="$1" --regid="$(id -g "$1")" --clear-groups "${@:2}"
}

# job LOGIN ACCOUNT SCRIPT [SBATCH_OPTION...] prints the job's id.
job() {
    as "$1" sbatch --parsable --output=/dev/null --mem=10 --account="$2" --wrap="$3" "${@:4}"
}

is_in_state() {
    [[ $(squeue --noheader --states=all --jobs="$1" --format=%T) == *"$2"* ]]
}

is_captured() {
    grep -qs "$2" "captures/$1.txt"
}

# Accounting learns which tasks a range holds only every few seconds.
is_accounted_as() {
    [[ $(sacct --allocations --noheader --parsable2 --jobs="$1" --format=JobID,State) == *"$2"* ]]
}

queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

# These three print "ACCOUNT COMPLETED FAILED CANCELLED" for each account.

# Without --duplicates, sacct shows only each job's last run.
counts_of_sacct() {
    SLURM_BITSTR_LEN=0 sacct --allusers --allocations --noheader --parsable2 \
        --jobs="$(seq -s, "$last_id")" --format=JobID,Account,State | awk -F'|' '{
            tasks = 1
            if (match($1, /\[[^]%]*/)) {
                tasks = 0
                for (i = split(substr($1, RSTART + 1, RLENGTH - 1), ranges, ","); i > 0; i--) {
                    n = split(ranges[i], ends, /[-:]/)
                    tasks += n == 1 ? 1 : int((ends[2] - ends[1]) / (n == 3 ? ends[3] : 1)) + 1
                }
            }
            accounts[$2]
            count[$2, $3 ~ /^COMPLETED/ ? 1 : $3 ~ /^CANCELLED/ ? 3 : 2] += tasks
        } END { for (a in accounts) print a, count[a, 1] + 0, count[a, 2] + 0, count[a, 3] + 0 }' | sort
}

counts_of_report() {
    "$JOBHERALD" report --by account --json "$@" 2>>report.log |
        jq --raw-output '"\(.account) \(.completed) \(.failed) \(.cancelled)"' | sort
}

counts_from_slurm() {
    counts_of_report --from-slurm --since 1d
}

# failed_in ACCOUNT PERIOD_OPTION...
failed_in() {
    "$JOBHERALD" report --from-slurm --json --account "$@" 2>>report.log | jq .failed
}

causes_of_report() {
    "$JOBHERALD" report --since 1d --json "$@" 2>>report.log | jq --compact-output .causes
}

nothing_is_owed() {
    [[ -z $("$JOBHERALD" queue -c jobherald.ini --json) ]]
}

# Accounting and the collector hear of an end a moment after it, so each gets a few seconds.
gives() {
    local deadline=$((SECONDS + 30))
    until [[ $("${@:2}") == "$1" ]] || ((SECONDS > deadline)); do sleep 0.5; done
    assert_equal "${*:2}" "$1" "$("${@:2}")"
}

ACCOUNTING=yes EXTRA_CONF=MinJobAge=3600 start_cluster
start_receiver chat
install -d -o nobody mail
start mail smtp-sink -u nobody -d "$WORK/mail/" 127.0.0.1:2525 100
mkdir captures
cat >jobherald.ini <<INI
[daemon]
state_dir = state
[watch main]
directory = captures
[destination chat]
type = slack
url = $(receiver_url chat)
[destination owners]
type = email
url = smtp://127.0.0.1:2525
from = hpc@example.org
email = {user}@example.org
INI
start daemon "$JOBHERALD" run -c jobherald.ini
start collector "$JOBHERALD" capture captures --interval 1s --logs off
wait_until "the first round" test -e captures/.heartbeat

note "Successes, and failures that fill a burst and a digest"
for code in 0 0 1 1 2 3 3 42; do job daemon physics "exit $code" >/dev/null; done
job bin physics 'kill -KILL $$' --job-name=$'two\nlines|' >/dev/null
job bin physics 'srun false; true' >/dev/null

note "A timeout, a requeue and a heterogeneous job"
timeout=$(job sys chemistry 'sleep 600')
requeued=$(job sys chemistry '[ -n "$SLURM_RESTART_COUNT" ] || sleep 600')
het=$(as games sbatch --parsable --output=/dev/null --wrap=true --mem=10 --account=chemistry \
    : --mem=10 --account=chemistry)
wait_until "the long job" is_captured "$timeout" RUNNING
scontrol update JobId="$timeout" EndTime=now+2
wait_until "the first run" is_captured "$requeued" RUNNING
scontrol requeue "$requeued"

note "Arrays: one that runs, one cancelled whole while it waits, and two cancelled in steps"
job man biology 'sleep 2; exit $((SLURM_ARRAY_TASK_ID % 3 == 0))' --array=1-9 >/dev/null
whole=$(job lp biology true --array="$(seq -s, 1 3 150),500" --hold)
stepwise=$(job mail biology 'sleep 600' --array=1-10%2)
wait_until "the waiting array's capture" is_captured "$whole" PENDING
wait_until "accounting's record of it" is_accounted_as "$whole" "${whole}_[1,4,7,"
as lp scancel "$whole"
wait_until "two running tasks" is_in_state "${stepwise}_2" RUNNING
wait_until "the other array's capture" is_captured "$stepwise" ArrayTaskId=3-10
wait_until "accounting's record of it" is_accounted_as "$stepwise" "${stepwise}_[3-10%2]"
scancel --state=PENDING "$stepwise"
scancel "${stepwise}_1"
scancel "$stepwise"
# Slurm keeps no record of tasks that are cancelled out of a range, so 16 of these count.
shrunk=$(job news biology true --array=1-20 --hold)
wait_until "the third array's capture" is_captured "$shrunk" PENDING
scancel "${shrunk}_[3-5]"
scancel "${shrunk}_9"
wait_until "the capture of what is left" is_captured "$shrunk" ArrayTaskId=1-2,6-8,10-20
wait_until "accounting's record of it" is_accounted_as "$shrunk" "${shrunk}_[1-2,6-8,10-20]"
scancel "$shrunk"

last_id=$(job daemon physics true --dependency="afterany:$het")
wait_until "the last end" queue_is_empty

note "The counts"
sacct --allusers --allocations --duplicates --format=JobID%30,State%20,ExitCode
expected=$'biology 6 3 77\nchemistry 3 1 0\nphysics 4 7 0'
gives "$expected" counts_of_sacct
gives "$expected" counts_from_slurm
gives "$expected" counts_of_report -c jobherald.ini
assert_equal "the causes" "$(causes_of_report -c jobherald.ini)" "$(causes_of_report --from-slurm)"

note "An end at the very border of two periods is in one of them"
end=$(sacct --allocations --noheader --parsable2 --jobs="$timeout" --format=End)
assert_equal "timeouts before it" 0 "$(failed_in chemistry --since 1d --until "$end")"
assert_equal "timeouts from it on" 1 "$(failed_in chemistry --since "$end")"

note "The messages"
wait_until "the last digest" nothing_is_owed
sent="$(wc -l <chat.bodies) $(find mail -type f | wc -l)"
received chat '.[].text | split("\n")[0]'
assert_equal "the estimate for the channel and the owners" "$sent" \
    "$("$JOBHERALD" report --from-slurm --since 1d --json 2>>report.log |
        jq --raw-output '.estimated_messages | "\(.channel) \(.owners)"')"
report "messages to the channel and to owners, sent and estimated: $sent"
stop collector

note "A node's failure ends one job, and requeues another"
ended=$(job sys geology 'sleep 600' --nodelist=node2 --no-requeue)
rerun=$(job sys geology 'sleep 600' --nodelist=node2)
wait_until "the first job" is_accounted_as "$ended" RUNNING
wait_until "the second job" is_accounted_as "$rerun" RUNNING
scontrol update NodeName=node2 State=DOWN Reason=test
wait_until "the end" is_accounted_as "$ended" NODE_FAIL
wait_until "the requeue" is_accounted_as "$rerun" PENDING
assert_equal "the jobs that it ended" 1 "$(failed_in geology --since 1d)"

note "Accounting that is down, that limits a query, and that hides jobs"
install -m 755 "$JOBHERALD" jobherald
# refusal COMMAND... prints what it says as it fails.
refusal() {
    ! "$@" report --from-slurm --since 1d 2>&1
}
cluster accounting-down
assert_contains "no slurmdbd" "Check that slurmdbd is running" "$(refusal ./jobherald)"
echo MaxQueryTimeRange=05:00:00 >>slurm/slurmdbd.conf
cluster accounting-up
assert_equal "a user's failed jobs" 12 \
    "$(as nobody ./jobherald report --from-slurm --since 1d --json 2>>report.log | jq .failed)"
cluster accounting-down
echo PrivateData=jobs >>slurm/slurmdbd.conf
cluster accounting-up
assert_contains "hidden jobs" PrivateData=jobs "$(refusal as nobody ./jobherald)"
cluster stop
