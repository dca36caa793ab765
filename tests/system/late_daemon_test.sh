#!/usr/bin/env bash
# What docs/internals/delivery.md says of a daemon that posts an event after its alert has resolved:
# nobody hears of it again within group_interval, and they do after it.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/alertmanager.sh
source "$SOURCE_DIR/tests/system/alertmanager.sh"

# post_from DAEMON: a new daemon finds the failure and posts it.
post_from() {
    start_daemon "$1"
    wait_until "the event from $1" has_delivered "$1" am1 1
    stop "$1"
    assert "the alert fires" api_shows am1 alerts 'any(.labels.job_id == "901")'
    drain am1
}

# Brings the alert's end forward to now, in place of waiting for firing_for.
end_alert() {
    api am1 alerts |
        jq 'map(select(.labels.job_id == "901") | {labels, startsAt, endsAt: (now | todate)})' \
            >"$WORK/ended.json"
    api am1 alerts --data "@$WORK/ended.json"
    wait_until "the alert's end" api_shows am1 alerts 'all(.labels.job_id != "901")'
}

# The receiver is not told of the end, so only the log shows that the group has dealt with it.
group_has_ended() {
    grep -q 'msg=flushing.*jobherald_failed.*\[resolved\]' "$WORK/am1.log"
}

write_failure "$CAPTURES" 901

note "Late, within group_interval"
manual_block yaml >"$WORK/alertmanager.yml"
start_member am1
post_from early
end_alert
post_from late
assert_equal "notifications" 1 "$(notified_ids | wc -l)"

note "Already resolved on arrival, as from a slow clock"
api am1 alerts --data "$(jq --null-input '[{labels: {event: "failed", event_id: "slow"},
    startsAt: (now - 960 | todate), endsAt: (now - 60 | todate)}]')"
drain am1
assert_equal "notifications" 1 "$(notified_ids | wc -l)"

note "Later than group_interval"
stop am1
rm -r "$WORK/am1.data"
: >"$WORK/chat.bodies"
sed -i 's/group_interval: 24h/group_interval: 1s/' "$WORK/alertmanager.yml"
start_member am1 --log.level=debug
post_from early2
end_alert
wait_until "the group's end" group_has_ended
drain am1
post_from late2
wait_until "the repeat" has_received chat '[.[].alerts[] | select(.labels.event)] | length == 2'
assert_equal "events notified" 1 "$(notified_ids | uniq | wc -l)"
