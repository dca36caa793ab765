#!/usr/bin/env bash
# Two daemons on one capture folder and a cluster of two Alertmanagers notify of each failure once:
# with all four up, with one of each killed, and when those two come back.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/alertmanager.sh
source "$SOURCE_DIR/tests/system/alertmanager.sh"

# expect_each_once COUNT "DAEMON..." "MEMBER..."
expect_each_once() {
    local daemon member
    for member in $3; do
        for daemon in $2; do
            wait_until "$1 events from $daemon at $member" has_delivered "$daemon" "$member" "$1"
        done
    done
    # shellcheck disable=SC2086 # a list of names
    drain $3
    assert_equal "notifications" "$1" "$(notified_ids | wc -l)"
    assert_equal "events notified" "$1" "$(notified_ids | uniq | wc -l)"
}

labels_from() {
    received "$1-copy" --sort-keys '[.[][].labels] | unique[]'
}

manual_block yaml >"$WORK/alertmanager.yml"
start_member am1
start_member am2 --cluster.peer="${GOSSIP[am1]}"
wait_until "a cluster of two" api_shows am1 status '.cluster.peers | length == 2'

note "All four up"
cp -r "$SOURCE_DIR/tests/captures/slurm-22.05" "$CAPTURES"
recorded=$("$JOBHERALD" replay --json "$CAPTURES" | wc -l)
assert "the recorded captures hold failures" test "$recorded" -gt 5
start_daemon login1
start_daemon login2
for job in 901 902 903; do write_failure "$CAPTURES" "$job"; done
expect_each_once $((recorded + 3)) "login1 login2" "am1 am2"

alert=$(api am2 alerts | jq '.[] | select(.labels.job_id == "901")')
assert_equal "labels" \
    '{"account":"nlpgroup","alertname":"jobherald_failed","cluster":"hex","event":"failed","job_id":"901","partition":"a100","severity":"error","user":"usrone001"}' \
    "$(jq --compact-output --sort-keys '.labels | del(.event_id)' <<<"$alert")"
assert_contains "summary" "lm-finetune (901) exited with code 1 after 37s" \
    "$(jq .annotations.summary <<<"$alert")"

# Alertmanager's own default would be 5 minutes.
ends=$(date +%s --date "$(jq --raw-output .endsAt <<<"$alert")")
starts=$(date +%s --date "$(jq --raw-output .startsAt <<<"$alert")")
assert "the alert lasts for firing_for" test "$ends" -ge $((starts + 7200))
assert "the alert ends by itself" test "$ends" -le $(($(date +%s) + 7200))

note "One daemon killed, and the member whose turn to notify comes first"
first=$(api am1 status | jq --raw-output '.cluster.peers | min_by(.name).address')
if [[ $first == "${GOSSIP[am1]}" ]]; then killed=am1 survivor=am2; else killed=am2 survivor=am1; fi
stop login1 KILL
stop "$killed" KILL
for job in 904 905; do write_failure "$CAPTURES" "$job"; done
expect_each_once $((recorded + 5)) login2 "$survivor"

note "Both back, and catching up"
start_member "$killed" --cluster.peer="${GOSSIP[$survivor]}"
start_daemon login1
expect_each_once $((recorded + 5)) "login1 login2" "am1 am2"

for daemon in login1 login2; do
    wait_until "the copies from $daemon" has_delivered "$daemon" copy $((recorded + 5))
done
assert_equal "label sets" $((recorded + 5)) "$(labels_from login1 | wc -l)"
assert_equal "labels from both daemons" "$(labels_from login1)" "$(labels_from login2)"
