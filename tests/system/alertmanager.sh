# shellcheck shell=bash
# Real Alertmanagers on loopback, and daemons that post to them, both set up as docs/operating.md
# says. Notifications go to the receiver `chat`. Source this after lib.sh.

need_commands prometheus-alertmanager curl jq

declare -A WEB=() GOSSIP=()
for member in am1 am2; do
    WEB[$member]=127.0.0.1:$(free_port)
    GOSSIP[$member]=127.0.0.1:$(free_port)
done
CAPTURES=$WORK/captures
mkdir "$CAPTURES"
start_receiver chat

# manual_block LANGUAGE prints that example, with every address replaced by one of this test's.
manual_block() {
    local text
    text=$(sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" "$SOURCE_DIR/docs/operating.md" | sed \
        -e '/^```/d' -e "s|/srv/captures|$CAPTURES|" \
        -e "s|am1.example.org:9093|${WEB[am1]}|" -e "s|am2.example.org:9093|${WEB[am2]}|" \
        -e "s|http://receiver.example.org/hook|$(receiver_url chat)|")
    if grep '://' <<<"$text" | grep -v '://127\.0\.0\.1:' >&2; then
        fail "the manual has an address that this test does not replace"
    fi
    echo "$text"
}

# api MEMBER PATH [CURL_OPTION...]
api() {
    curl --silent --fail --max-time 20 --header 'Content-Type: application/json' "${@:3}" \
        "http://${WEB[$1]}/api/v2/$2"
}

# api_shows MEMBER PATH JQ_ARGUMENT...
api_shows() {
    api "$1" "$2" | jq --exit-status "${@:3}" >/dev/null
}

# start_member MEMBER [OPTION...] reads $WORK/alertmanager.yml. The cluster's timers are shortened.
start_member() {
    start "$1" prometheus-alertmanager --config.file="$WORK/alertmanager.yml" \
        --storage.path="$WORK/$1.data" --web.listen-address="${WEB[$1]}" \
        --cluster.listen-address="${GOSSIP[$1]}" --cluster.advertise-address="${GOSSIP[$1]}" \
        --cluster.gossip-interval=50ms --cluster.peer-timeout=4s "${@:2}"
    wait_until "$1 to be ready" api_shows "$1" status '.cluster.status == "ready"'
}

# start_daemon NAME. The receiver NAME-copy gets a copy of all that the daemon posts.
start_daemon() {
    is_running "$1-copy" || start_receiver "$1-copy"
    # The recorded captures are too old for the default.
    manual_block ini | sed "/^\[watch /a backfill = all" >"$WORK/$1.ini"
    cat >>"$WORK/$1.ini" <<END
[daemon]
state_dir = $WORK/$1.state
[destination copy]
type = alertmanager
url = $(receiver_url "$1-copy")
[route copy]
to = copy
END
    start "$1" "$JOBHERALD" run -c "$WORK/$1.ini"
}

# has_delivered DAEMON MEMBER COUNT
has_delivered() {
    { "$JOBHERALD" status -c "$WORK/$1.ini" --json 2>/dev/null || true; } |
        jq --slurp --exit-status --arg name "$2" --argjson count "$3" \
            'any(.[].destinations[]; .name == $name and .deliveries.sent == $count)' >/dev/null
}

# drain MEMBER... returns once each has dealt with the alerts that it holds now. A marker that only
# one member gets must be sent by that member, and waits its turn as the earlier alerts did.
drain() {
    local member marker=marker-$RANDOM-$RANDOM
    for member; do
        api "$member" alerts --data "[{\"labels\": {\"event_id\": \"$marker-$member\"}}]"
    done
    for member; do
        wait_until "the marker from $member" grep -qF "$marker-$member" "$WORK/chat.bodies"
    done
}

# Prints the event id in each notification, sorted, repeats included.
notified_ids() {
    received chat '[.[].alerts[].labels | select(.event) | .event_id] | sort[]'
}
