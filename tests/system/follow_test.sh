#!/usr/bin/env bash
# An ordinary user follows their own jobs on a real Slurm, with no settings.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"

as_games=(setpriv --reuid=games --regid="$(id -g games)" --init-groups
    env --unset=XDG_STATE_HOME HOME="$WORK/games")

# job SCRIPT [SBATCH_OPTION...] prints its id.
job() {
    "${as_games[@]}" sbatch --parsable --chdir="$WORK/games" --mem=100M --wrap="$1" "${@:2}"
}

herald() {
    "${as_games[@]}" "$WORK/jobherald" "$@"
}

has_ended() {
    [[ -z $(squeue --noheader --jobs "$1") ]]
}

is_forgotten() {
    ! scontrol show job "$1" &>/dev/null
}

export ACCOUNTING=yes EXTRA_CONF=MinJobAge=5
start_cluster
install -d -m 700 -o games games
cp "$JOBHERALD" .
start_receiver hook
follow=(follow --webhook "$(receiver_url hook)" --interval 500ms --detach)

note "All of one's jobs"
herald "${follow[@]}"
at_exit herald follow --stop
assert_equal "the greeting" test "$(received hook '.[].events[].event')"
output=$(herald "${follow[@]}" 2>&1) && fail "a second one started"
assert_contains "the second" "already runs here on $(hostname)" "$output"
others=$(submit others 'exit 1')
cancelled=$(job 'sleep 600')
"${as_games[@]}" scancel "$cancelled"
"${as_games[@]}" srun --chdir=/ --mem=100M false && fail "false succeeded"
completed=$(job true)
wait_until "the jobs that are no news" has_ended "$others,$cancelled,$completed"
failed=$(job '/usr/bin/python3 -c "import tensorflux"')
wait_until "the failure" has_event "$failed" failed
assert_equal "the cause" missing_python_module "$(event .cause "$failed")"
assert_equal "what was sent" "$failed" "$(received hook '[.[].events[].job_id | values] | join(" ")')"
assert_equal "lines of the log that were sent" 0 "$(grep -c "No module named" hook.bodies || true)"
assert_contains "explain" "Python" "$(herald explain "$failed")"
assert "status" herald status

note "Slurm's commands go, and come back"
herald follow --stop
mkdir bin
ln -s "$(type -P squeue)" "$(type -P scontrol)" "$(type -P sacct)" bin
"${as_games[@]}" PATH="$WORK/bin" "$WORK/jobherald" "${follow[@]}"
mv bin gone
wait_until "the news that it is blind" has_received hook 'any(.[].events[]; .event == "watch_stale")'
mv gone bin
wait_until "the news that it sees" has_received hook 'any(.[].events[]; .event == "recovered")'

note "A failure while it is stopped"
herald follow --stop
missed=$(job 'exit 3')
wait_until "its end" has_ended "$missed"
herald "${follow[@]}"
wait_until "the missed failure" has_event "$missed" failed
assert_equal "what was sent" "$failed $missed" "$(received hook '[.[].events[].job_id | values] | join(" ")')"

note "Two legs, and a job that asks to be notified"
# Each leg is ended as by --signal, within two minutes of its limit.
printf '#!/bin/sh\nwhile [ ! -e queued ]; do sleep 0.1; done\nsleep 2\nkill -USR1 $$\n' >games/leg.sh
leg=("${as_games[@]}" sbatch --parsable --chdir="$WORK/games" --mem=100M --time=2)
first=$("${leg[@]}" "$WORK/games/leg.sh")
last=$("${leg[@]}" --dependency="afterany:$first" "$WORK/games/leg.sh")
touch games/queued
wait_until "the last leg's end" has_event "$last" failed
assert_contains "explain" "as planned, and job $last carries on" "$(herald explain "$first")"
asking=$(job true --comment="mine; jobherald:notify")
wait_until "the end that was asked for" has_event "$asking" completed
assert_equal "what was sent" "$failed $missed $last $asking" \
    "$(received hook '[.[].events[].job_id | values] | join(" ")')"

note "An array whose first task is forgotten before follow starts"
herald follow --stop
rm -r games/.local
early=$(job "[ \$SLURM_ARRAY_TASK_ID = 2 ] || exit 1; $(until_file go)" --array=1-2)
wait_until "Slurm to forget the first task" is_forgotten "${early}_1"
herald "${follow[@]}"
wait_until "the task that failed" has_received hook --arg id "$early" 'any(.[].events[]; .array_job_id == $id)'
touch go
wait_until "the summary" grep -q "1 of 2 tasks completed" games/.local/state/jobherald/follow/log

note "Named jobs"
printf '%s\n' '#!/bin/sh' '#SBATCH --mem=100M' '#SBATCH hetjob' '#SBATCH --mem=100M' "$(until_file het)" >het.sh
het=$("${as_games[@]}" sbatch --parsable --chdir="$WORK/games" het.sh)
wait_until "the heterogeneous job" test -e "games/slurm-$het.out"
"${as_games[@]}" scancel "$het+1"
touch het
output=$(herald follow "$het" --interval 500ms) && fail "a component was cancelled"
assert_contains "the second component" "($het+1) was cancelled" "$output"
wait_until "Slurm to forget it" is_forgotten "$het"
assert_contains "from accounting" "($het+1) was cancelled" "$(herald follow "$het+1" 2>&1 || true)"
assert_contains "one that has completed" "COMPLETED: " "$(herald follow "$completed")"
sweep=$(job 'sleep $((SLURM_ARRAY_TASK_ID > 1 ? 600 : 0))' --array=1-50%1)
assert_contains "one task, while others wait" "(${sweep}_1) completed" "$(herald follow "${sweep}_1" --interval 500ms)"
"${as_games[@]}" scancel "$sweep"
array=$(job 'exit $((SLURM_ARRAY_TASK_ID == 2))' --array=1-3)
output=$(herald follow "$array" "${sweep}_1" --interval 500ms) && fail "a task failed"
assert_contains "the task beside an array" "(${sweep}_1) completed" "$output"
assert_equal "summaries" 1 "$(grep -c "FINISHED: " <<<"$output")"
assert_contains "the array beside a task" "2 of 3 tasks completed" "$output"
output=$(herald follow "$array" "$failed" --interval 500ms) && fail "they did not all complete"
assert_contains "the array" "FINISHED: " "$output"
assert_contains "the error line" "No module named 'tensorflux'" "$output"

note "An array with a task that exits with 0 after a crash, and tasks that leave no record"
array=$(job "$(until_file trimmed); /usr/bin/python3 -c \"1 / (\$SLURM_ARRAY_TASK_ID - 2)\"; echo Done" --array=1-10%1)
herald follow "$array" --interval 500ms >trimmed.out &
follower=$!
wait_until "its range" grep -qrs ArrayTaskId=2-10 "games/.local/state/jobherald/follow-$array/captures"
"${as_games[@]}" scancel "${array}_[4-10]"
touch trimmed
wait "$follower" && fail "its tasks did not all complete"
assert_contains "its count" "2 of 10 tasks completed, 1 exited with 0 after an error, 7 not seen" "$(<trimmed.out)"
assert_contains "its list" "--array=2,4-10%1" "$(<trimmed.out)"
assert_equal "explain's list" 2,4-10%1 "$(herald explain --failed-tasks "$array")"

note "why"
crashed=$(job '/usr/bin/python3 -c "import tensorflux"' --job-name=fit --output=fit-%j.log)
blocked=$(job true --dependency="afterok:$crashed")
held=$(job true --hold --job-name=prep)
after=$(job true --dependency="afterok:$held")
running=$(job "$(until_file measured)")
wait_until "the crash" has_ended "$crashed"
assert_contains "the last failure" "FAILED: fit ($crashed) could not import the Python module tensorflux" "$(herald why)"
why_says() {
    [[ $(herald why "$1") == *"$2"* ]]
}
wait_until "a job that cannot start" why_says "$blocked" "jobherald why $crashed"
wait_until "a job that waits for another" why_says "$after" "It needs prep ($held) to succeed."
wait_until "a running job's use" why_says "$running" "Memory: "
touch measured
"${as_games[@]}" scancel "$blocked" "$after" "$held"
assert_contains "another user's job" "so its log was not read" "$(herald why "$others")"
wait_until "Slurm to forget the crash" is_forgotten "$crashed"
assert_contains "a forgotten job's error" "No module named 'tensorflux'" "$(herald why "$crashed")"
assert_contains "a forgotten array" "Task 2: stopped with a ZeroDivisionError" "$(herald why "$array")"

# start_second_cluster starts the cluster gpu, with one node, beside the first.
start_second_cluster() {
    mkdir -p gpu/{log,run,state,spool/node1}
    cp slurm/cgroup.conf gpu
    sed -E -e 's/^ClusterName=.*/ClusterName=gpu/' -e "s/^SlurmctldPort=.*/SlurmctldPort=$(free_port)/" \
        -e "/munge/! s,$WORK/slurm/,$WORK/gpu/," \
        -e "/^NodeName=/ { s/node\[1-2\]/node1/; s/Port=[^ ]*/Port=$(free_port)/ }" "$SLURM_CONF" >gpu/slurm.conf
    hostname localhost
    start gpu-controller slurmctld -D -c -f "$WORK/gpu/slurm.conf"
    start gpu-node slurmd -D -c -N node1 -f "$WORK/gpu/slurm.conf"
    wait_until "the second cluster" is_idle gpu
}

is_idle() {
    [[ $(sinfo --clusters "$1" --noheader --partition main --format %t 2>/dev/null) == *idle ]]
}

is_federated() {
    [[ $(scontrol show federation) == *"Sibling: "*"PersistConnSend/Recv:Yes/Yes Synced:Yes"* ]]
}

is_listed_running() {
    [[ $(squeue --noheader --format '%i %T') == *"$1 RUNNING"* ]]
}

is_revoked() {
    [[ $(squeue --local --all --states=all --noheader --jobs "$1" --format %T) == REVOKED ]]
}

note "Another cluster, where job 2 is another job"
herald follow --stop
start_second_cluster
job true --clusters=gpu >/dev/null
assert_equal "its id" "2;gpu" "$(job '/usr/bin/python3 -c "import elsewhere"' --clusters=gpu)"
output=$(SLURM_CLUSTERS=gpu herald follow 2) && fail "that job failed"
assert_contains "the other cluster's job" "No module named 'elsewhere'" "$output"
assert_contains "why, on that cluster" "No module named 'elsewhere'" "$(SLURM_CLUSTERS=gpu herald why 2)"

note "A job that a sibling in a federation runs"
sacctmgr --immediate add federation both clusters=local,gpu >/dev/null
wait_until "the federation" is_federated
scontrol update partition=main state=down
away=$(job "$(until_file away); exit 7" --job-name=away)
wait_until "the sibling to take it" is_revoked "$away"
herald follow "$away" --interval 500ms >away.out &
follower=$!
wait_until "follow to see that" grep -qrs REVOKED "games/.local/state/jobherald/follow-$away/captures"
touch away
wait "$follower" && fail "that job failed"
assert_contains "its end" "FAILED: away ($away) exited with code 7" "$(<away.out)"

note "A site's collector where commands show the whole federation"
{ cat "$SLURM_CONF" && echo FederationParameters=fed_display; } >display.conf
away=$(job 'sleep 600' --clusters=gpu)
away=${away%;*}
SLURM_CONF=$WORK/display.conf wait_until "squeue to show the sibling's job" is_listed_running "$away"
SLURM_CONF=$WORK/display.conf "$JOBHERALD" capture site --once
assert_equal "captures of running jobs" "" "$(grep -rl JobState=RUNNING site || true)"
scancel --clusters=gpu "$away"
sacctmgr --immediate delete federation both >/dev/null

note "Private nodes, a short MinJobAge, and a rate limit where Slurm has one"
printf '%s\n' PrivateData=nodes SlurmctldParameters=rl_enable >>"$SLURM_CONF"
cluster controller-down
cluster controller-up
scontrol update partition=main state=up
rm -r games/.local
for _ in {1..40}; do submit held true --hold --uid=games >/dev/null; done
herald follow --webhook "$(receiver_url hook)" --detach
wait_until "a round" grep -qs 'good_round_ms=[1-9]' games/.local/state/jobherald/follow/captures/.heartbeat
failed=$(job '/usr/bin/python3 -c "import hidden"' --job-name=private)
wait_until "the failure" has_event "$failed" failed
assert_equal "its name and cause" "private missing_python_module" "$(event '.name + " " + .cause' "$failed")"
assert_equal "requests that were refused" 0 "$(grep -c 'rate limit exceeded' slurm/log/slurmctld.log || true)"
