#!/usr/bin/env bash
# Prometheus's own checker accepts metrics_file, whatever the watches and destinations are called.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_commands promtool
metrics=$WORK/jobherald.prom

# expect_sample LINE
expect_sample() {
    wait_until "the sample $1" grep -qsxF "$1" "$metrics"
}

mkdir "$WORK/captures" "$WORK/empty"
write_failure "$WORK/captures" 901
start_receiver working
start_receiver revoked
receiver_answers revoked 404

cat >"$WORK/jobherald.ini" <<END
[daemon]
state_dir = state
metrics_file = $metrics
[watch main]
directory = captures
[watch 9-a.b_c]
directory = empty
[watch é "q" back\\n {x=1}]
directory = missing
[destination ops]
type = webhook
url = $(receiver_url working)
[destination 运维 "old" \\]
type = webhook
url = $(receiver_url revoked)
END
start daemon "$JOBHERALD" run -c "$WORK/jobherald.ini"

expect_sample 'jobherald_events_total{event="failed"} 1'
labels='cluster="default",partition="a100",outcome="failed",cause="exit_code"'
expect_sample "jobherald_jobs_ended_total{$labels} 1"
expect_sample "jobherald_lost_gpu_seconds_total{$labels} 74"
expect_sample 'jobherald_watch_files{watch="main"} 1'
expect_sample 'jobherald_watch_files{watch="9-a.b_c"} 0'
expect_sample 'jobherald_watch_healthy{watch="é \"q\" back\\n {x=1}"} 0'
expect_sample 'jobherald_destination_blocked{destination="运维 \"old\" \\"} 1'
expect_sample 'jobherald_destination_blocked{destination="ops"} 0'
assert "promtool accepts the file" promtool check metrics <"$metrics"
