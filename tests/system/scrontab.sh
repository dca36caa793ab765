#!/usr/bin/env bash
# A failed scrontab run. Debian 12 ships no scrontab, so debian13_test.sh runs this.
# shellcheck disable=SC2016 # jq's variables are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"

export EXTRA_CONF=ScronParameters=enable
start_cluster
start_daemon failures,requeued
start collector "$JOBHERALD" capture captures --interval 500ms
printf '#SCRON --output=/dev/null\n* * * * * sleep 2; exit 23\n' | scrontab -
cron=$(squeue --noheader --format=%A)

wait_until "its failure" has_event "$cron" failed
assert_equal "its event" "failed 23" "$(event '"\(.event) \(.exit_code)"' "$cron")"
scrontab -r
assert_equal "runs that were told twice" true \
    "$(received hook '[.[].events[] | [.cluster, .job_id, .event, .restarts]] | length == (unique | length)')"
assert_contains "a late reader" "code 23" "$("$JOBHERALD" replay "captures/$cron.txt")"
cluster stop
