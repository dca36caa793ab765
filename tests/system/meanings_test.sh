#!/usr/bin/env bash
# On a real Slurm: a scrontab run, an epilog's captures, a job of many tasks, and a requeue.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"
need_commands scrontab

# has_event JOB_ID EVENT [CLUSTER]
has_event() {
    has_received hook --arg id "$1" --arg event "$2" --arg cluster "${3:-default}" \
        'any(.[].events[]; .job_id == $id and .event == $event and .cluster == $cluster)'
}

mkdir "$WORK/epilogs"
cat >"$WORK/epilog" <<SCRIPT
#!/bin/sh
SLURM_CONF=$WORK/slurm/slurm.conf $(command -v scontrol) show job \$SLURM_JOB_ID >$WORK/epilogs/\$SLURM_JOB_ID.txt
SCRIPT
chmod 755 "$WORK/epilog"
export EXTRA_CONF="ScronParameters=enable
Epilog=$WORK/epilog"
start_cluster
start_receiver hook
cat >jobherald.ini <<INI
[daemon]
state_dir = state
[watch main]
directory = captures
[watch epilogs]
directory = aged
cluster = epilogs
[destination hook]
type = webhook
url = $(receiver_url hook)
[route all]
events = failures, completed, requeued
to = hook
INI
mkdir captures aged
start collector "$JOBHERALD" capture captures --interval 500ms
start daemon "$JOBHERALD" run -c jobherald.ini

printf '#SCRON --output=/dev/null\n* * * * * sleep 2; exit 23\n' | scrontab -
cron=$(squeue --noheader --format=%A)

note "Four tasks"
echo "text=\$(head -c 40000000 /dev/zero | tr '\\0' x); $(until_file go)" >task.sh
tasks=$(submit tasks "srun bash task.sh" --ntasks=4 --mem=400M)
wait_until 60 "the tasks' memory" grep -qsE '^TotalRAM=(1[6-9]|[2-9].)[0-9]{4}K' "captures/$tasks.txt"
touch go
wait_until 30 "their end" has_event "$tasks" completed
assert_equal "their sum" true "$(event '.peak_memory_bytes > 160e6' "$tasks")"
assert_contains "its share" " of 400 MiB" "$(event .hints[] "$tasks")"

note "A requeue"
requeued=$(submit requeued "$(until_file never)" --nodelist=node2)
wait_until 30 "it to run" grep -qs JobState=RUNNING "captures/$requeued.txt"
scontrol requeue "$requeued"
wait_until 30 "the requeue" has_event "$requeued" requeued
assert_equal "the node that it left" node2 "$(event .nodes "$requeued")"
scancel "$requeued"

note "An epilog's capture"
fails=$(submit fails "exit 3")
wait_until 30 "the epilog" grep -qs StdOut= "epilogs/$fails.txt"
assert "it shows no end" grep -q JobState=COMPLETING "epilogs/$fails.txt"
touch -d '3 minutes ago' "epilogs/$fails.txt"
mv "epilogs/$fails.txt" aged
wait_until 30 "its failure" has_event "$fails" failed epilogs
assert_contains "status" "never show an end" "$("$JOBHERALD" status -c jobherald.ini)"

note "A scrontab run"
wait_until 100 "its failure" has_event "$cron" failed
assert_equal "its event" "failed 23" "$(event '"\(.event) \(.exit_code)"' "$cron")"
scrontab -r
assert_equal "runs that were told twice" true \
    "$(received hook '[.[].events[] | [.cluster, .job_id, .event, .restarts]] | length == (unique | length)')"
assert_contains "a late reader" "code 23" "$("$JOBHERALD" replay "captures/$cron.txt")"
cluster stop
