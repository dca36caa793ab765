#!/usr/bin/env bash
# On a real Slurm: an epilog's captures, a job of many tasks, and a requeue.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"

mkdir "$WORK/epilogs"
cat >"$WORK/epilog" <<SCRIPT
#!/bin/sh
SLURM_CONF=$WORK/slurm/slurm.conf $(command -v scontrol) show job \$SLURM_JOB_ID >$WORK/epilogs/\$SLURM_JOB_ID.txt
SCRIPT
chmod 755 "$WORK/epilog"
export EXTRA_CONF="Epilog=$WORK/epilog"
start_cluster
mkdir aged
start_daemon failures,completed,requeued $'[watch epilogs]\ndirectory = aged\ncluster = epilogs'
start collector "$JOBHERALD" capture captures --interval 500ms

note "Four tasks"
printf '%s\n' "text=\$(head -c 40000000 /dev/zero | tr '\\0' x); $(until_file go)" >task.sh
tasks=$(submit tasks "srun bash task.sh" --ntasks=4 --mem=400M)
wait_until "the tasks' memory" grep -qsE '^TotalRAM=(1[6-9]|[2-9].)[0-9]{4}K' "captures/$tasks.txt"
touch go
wait_until "their end" has_event "$tasks" completed
assert_equal "their sum" true "$(event '.peak_memory_bytes > 160e6' "$tasks")"
assert_contains "its share" " of 400 MiB" "$(event .hints[] "$tasks")"

note "A requeue"
requeued=$(submit requeued "$(until_file never)" --nodelist=node2)
wait_until "it to run" grep -qs JobState=RUNNING "captures/$requeued.txt"
scontrol requeue "$requeued"
wait_until "the requeue" has_event "$requeued" requeued
assert_equal "the node that it left" node2 "$(event .nodes "$requeued")"
scancel "$requeued"

note "An epilog's capture"
fails=$(submit fails "exit 3")
wait_until "the epilog" grep -qs StdOut= "epilogs/$fails.txt"
assert "it shows no end" grep -q JobState=COMPLETING "epilogs/$fails.txt"
touch -d '3 minutes ago' "epilogs/$fails.txt"
mv "epilogs/$fails.txt" aged
wait_until "its failure" has_event "$fails" failed epilogs
assert_contains "status" "never show an end" "$("$JOBHERALD" status -c jobherald.ini)"

cluster stop
