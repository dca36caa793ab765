#!/usr/bin/env bash
# On a real Slurm with accounting, and two ordinary users: why jobs died, and what they used.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"
need_commands slurmdbd mariadbd bindfs /usr/bin/python3

# job LOGIN SCRIPT [SBATCH_OPTION...] runs it in that user's private folder, and prints its id.
job() {
    setpriv --reuid="$1" --regid="$(id -g "$1")" --init-groups \
        sbatch --parsable --chdir="$WORK/$1" --mem=100M --wrap="$2" "${@:3}"
}

python() {
    printf '/usr/bin/python3 -c %q' "$1"
}

# expect JOB_ID EVENT FILTER VALUE
expect() {
    wait_until "$2 of job $1" has_event "$1" "$2"
    assert_equal "$3 of job $1" "$4" "$(received hook --arg id "$1" --arg event "$2" \
        "[.[].events[] | select(.job_id == \$id and .event == \$event)] | last | $3")"
}

is_forgotten() {
    ! scontrol show job "$1" &>/dev/null
}

start_collector() {
    start collector "$JOBHERALD" capture captures --interval 500ms --logs quote
}

export ACCOUNTING=yes EXTRA_CONF=MinJobAge=5
start_cluster
install -d -m 700 -o games games
install -d -m 700 -o man man
# Slurm counts CPU time in whole seconds, and on a busy machine a job may get few of them.
start_daemon failures,completed,requeued,idle,completed_with_errors $'[warnings]\nidle_after = 30s'
start_collector

one_thread=$(job games 'timeout 62 sh -c "while :; do :; done"; exit 0' --cpus-per-task=16 --nodelist=node2)
hung=$(job man 'sleep 600')

note "Crashes"
declare -A crashes=(
    [python_exception]=$(python '{}["lr"]')
    [missing_python_module]=$(python 'import transformers_9')
    [missing_file]=$(python 'open("results/a.csv", "w")')
    [disk_full]=$(python 'open("/dev/full", "w", 1).write("a\n")')
    [out_of_memory]=$(python 'bytearray(1 << 60)')
    [gpu_out_of_memory]=$(python 'raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")')
    [command_not_found]='samtools-9 view'
    [unset_variable]='bash -uc "echo \$SLURM_ARRAY_TASK_ID"'
    [segmentation_fault]="$(python 'import os; os.kill(os.getpid(), 11)'); exit"
)
declare -A ids=()
login='man'
for cause in "${!crashes[@]}"; do
    if [[ $login == man ]]; then login=games; else login='man'; fi
    ids[$cause]=$(job "$login" "${crashes[$cause]}")
done
for cause in "${!ids[@]}"; do
    expect "${ids[$cause]}" failed .cause "$cause"
done
expect "$(job man "$(python '1/0'); echo Done")" completed_with_errors .cause python_exception
expect "$(job man 'pyhton3 train.py; echo done')" completed_with_errors .cause command_not_found
expect "$(job man 'srun true; srun sh -c "exit 3"; true')" completed_with_errors '.summary | test("step 1 exited with code 3")' true

note "Hostile logs"
echo "KeyError: 'TOP SECRET'" | tee secret man/secret >/dev/null
chmod 600 secret
chown man man/secret
touch games/hard
ln -f secret games/hard
swap='rm slurm-$SLURM_JOB_ID.out; '
hostile=("$(job games "$swap"'ln -s /etc/shadow slurm-$SLURM_JOB_ID.out; exit 1')"
    "$(job games "$swap"'ln -s ../secret slurm-$SLURM_JOB_ID.out; exit 1')"
    "$(job games "$swap"'mv hard slurm-$SLURM_JOB_ID.out; exit 1')"
    "$(job games "$swap"'mkfifo slurm-$SLURM_JOB_ID.out; exit 1')"
    "$(job games 'exit 1' --output=/dev/zero)"
    "$(job games 'head -c 50000000 /dev/zero | tr "\0" a; exit 1')"
    "$(job games 'rm -r dir; ln -s ../man dir; exit 1' --output="$(install -d -o games games/dir && echo dir/secret)")")
for id in "${hostile[@]}"; do
    expect "$id" failed .cause exit_code
done
assert_equal "leaks" "" "$(grep -rl 'TOP SECRET' captures state hook.bodies || true)"

note "A hung mount"
mkdir mounted
start bindfs bindfs -f games mounted
wait_until "the mount" mountpoint -q mounted
at_exit umount --lazy "$WORK/mounted"
at_exit kill -CONT "${PIDS[bindfs]}"
install -d -o games games/late
stuck=$(job games "$(until_file go); rm -r late; ln -s ../mounted late; exit 1" --output=late/log)
beside=$(job games "$(until_file go); no-such-command")
wait_until "it to start" test -e games/late/log
kill -STOP "${PIDS[bindfs]}"
touch go
expect "$beside" failed .cause command_not_found
expect "$stuck" failed .cause exit_code
kill -CONT "${PIDS[bindfs]}"

note "An older run's lines"
expect "$(job man "$(python '{}[1]')" --output=same.log)" failed .cause python_exception
expect "$(job man 'srun false' --output=same.log --open-mode=append)" failed .cause exit_code

note "A hang, and who cancelled"
expect "$hung" idle '.hints[0] | startswith("It holds 1 CPU and 100 MiB")' true
expect "$hung" idle '.hints[1]' "scancel $hung"
scancel "$hung"
expect "$hung" cancelled .cancelled_by root
own=$(job man true --hold)
setpriv --reuid=man --regid="$(id -g man)" --init-groups scancel "$own"
expect "$own" cancelled '.summary | test("by its owner")' true

note "Why a job was requeued"
moved=$(job man 'sleep 600' --nodelist=node1)
wait_until "it to run" grep -qs JobState=RUNNING "captures/$moved.txt"
scontrol update NodeName=node1 State=DOWN Reason=test
expect "$moved" requeued '"\(.cause) \(.nodes)"' "node_failure node1"
scancel "$moved"

note "One thread on 16 CPUs"
expect "$one_thread" completed '.hints[0] | test("^Used (under )?1 of 16 CPUs. Try -c [12].$")' true
assert_equal "jobs that were idle" "$hung" "$(received hook '.[].events[] | select(.event == "idle") | .job_id' | grep -Fx -e "$hung" -e "$one_thread")"

note "Ends while the collector is down"
seen=$(job man "$(until_file gap); exit 4")
wait_until "it to run" grep -qs JobState=RUNNING "captures/$seen.txt"
stop collector
start elsewhere "$JOBHERALD" capture elsewhere --interval 500ms
unseen=$(job games no-such-command --job-name=$'two\nlines')
touch gap
wait_until "Slurm to forget them" is_forgotten "$seen"
wait_until "Slurm to forget them" is_forgotten "$unseen"
start_collector
for id in "$seen" "$unseen"; do
    expect "$id" failed .id "$("$JOBHERALD" replay --json "elsewhere/$id.txt" | jq -r .id)"
done
expect "$unseen" failed '"\(.user) \(.name) \(.cause)"' "games two lines command_not_found"
assert_equal "events that came twice" true \
    "$(received hook '[.[].events[] | [.job_id, .event]] | length == (unique | length)')"
"$JOBHERALD" replay --events failures,completed,warnings captures
cluster stop
