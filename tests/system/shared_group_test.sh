#!/usr/bin/env bash
# Under an ordinary route of a real Alertmanager, an alert that joins a group must outlast the
# group's interval, and a restart of Alertmanager, which forgets it.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/alertmanager.sh
source "$SOURCE_DIR/tests/system/alertmanager.sh"

# shellcheck disable=SC2016 # jq's variable
was_notified() {
    has_received chat --arg id "$1" 'any(.[].alerts[]; .labels.job_id == $id)'
}

manual_block yaml | sed -e 's/\[event_id\]/[alertname]/' -e 's/interval: 24h/interval: 17m/' \
    >"$WORK/alertmanager.yml"
start_member am1
start_daemon main
write_failure "$CAPTURES" 901
wait_until "the first notification" was_notified 901

write_failure "$CAPTURES" 902
wait_until "the second alert" has_delivered main am1 2
assert "it fires for longer than the group waits" api_shows am1 alerts \
    'any(.labels.job_id == "902" and (.endsAt | sub("\\.\\d+"; "") | fromdate) > now + 17 * 60)'
assert_equal "notifications so far" 1 "$(notified_ids | wc -l)"

stop am1
sed -i 's/interval: 17m/interval: 2s/' "$WORK/alertmanager.yml"
start_member am1
wait_until "the second alert, sent again" was_notified 902
