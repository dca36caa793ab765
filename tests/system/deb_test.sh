#!/usr/bin/env bash
# The .deb under a real systemd: backups are restored, and its scripts look after the collector's
# settings.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

settings=/etc/jobherald/capture.ini
drop_in=/etc/systemd/system/jobherald-capture.service.d/capture-logs.conf
captures=/var/lib/jobherald-captures

has_queued() {
    (($(inside jobherald queue --json | wc -l) == $1))
}

told_jobs() {
    received ops '[.[].events[].job_id | values] | sort | join(" ")'
}

# assert_reads LEVEL starts the collector, which must read logs at that level and be able to.
assert_reads() {
    inside systemctl restart jobherald-capture
    assert_equal "the collector's reading of logs" "logs=$1 lacks_rights=0 homes_hidden=0" \
        "$(inside tail -n 3 "$captures/.heartbeat" | paste -s -d ' ')"
    inside systemctl stop jobherald-capture
    inside rm "$captures/.heartbeat"
}

collector_pid() {
    inside systemctl show --value --property MainPID jobherald-capture
}

sandbox_start
make_release_package 1.1.0 DEB
put_inside /tmp/old.deb <"$PACKAGE"
make_package DEB
put_inside /tmp/new.deb <"$PACKAGE"
inside dpkg --install /tmp/new.deb

start_receiver_inside ops
printf '%s\n' "[watch main]" "directory = $captures" "[destination ops]" "type = webhook" \
    "url = $(receiver_url ops)" | put_inside /etc/jobherald/jobherald.ini --owner=jobherald --mode=600
inside mkdir -p "$captures"
inside systemctl enable --now jobherald
fail_inside "$captures" 101
await_job ops 101

note "A backup is restored after the database was damaged"
state=/var/lib/jobherald
inside jobherald backup /root/copy
fail_inside "$captures" 102
await_job ops 102
assert_contains "a restore beside the daemon" "already running" \
    "$(inside jobherald restore /root/copy 2>&1 || true)"
inside systemctl stop jobherald
inside truncate --size=5000 "$state/state.db"
fail_inside "$captures" 103
inside jobherald restore /root/copy
assert_equal "the restored database" "jobherald jobherald 640" \
    "$(inside stat --format='%U %G %a' "$state/state.db")"
assert_equal "root's files in the state" "" "$(inside find "$state" -user root)"
inside systemctl start jobherald
await_job ops 103
wait_until "an empty queue" has_queued 0
assert_equal "what was told" "$(seq --separator=' ' 101 103)" "$(told_jobs)"

note "A backup is restored after the whole directory was lost"
inside systemctl stop jobherald
inside rm -r "$state"
inside jobherald restore /root/copy
assert_equal "the directory and the database" $'jobherald jobherald 750\njobherald jobherald 640' \
    "$(inside stat --format='%U %G %a' "$state" "$state/state.db")"
inside systemctl start jobherald
fail_inside "$captures" 104
await_job ops 104

note "A later upgrade leaves the collector's settings alone, and asks nothing"
inside sed -i 's/^logs = facts/logs = quote/' "$settings"
assert_equal "what it said about them" "" \
    "$(inside dpkg --install /tmp/new.deb 2>&1 </dev/null | grep 'capture.ini\|logs =' || true)"
assert_reads quote

note "An upgrade leaves the collector running if its settings do not load"
inside systemctl start jobherald-capture
pid=$(collector_pid)
inside sed -i '1i signatures = gone.txt' "$settings"
assert_contains "what dpkg printed" "capture.ini:1:" "$(inside dpkg --install /tmp/new.deb 2>&1)"
assert_equal "the collector's process" "$pid" "$(collector_pid)"

note "Removal keeps the choice, and a purge forgets it"
echo 'logs = off' | put_inside "$settings"
inside dpkg --remove jobherald
inside dpkg --install /tmp/new.deb
assert_reads off
inside dpkg --purge jobherald
inside dpkg --install /tmp/new.deb
assert_reads facts

note "A site that has the drop-in of 1.1 goes on reading causes"
inside dpkg --purge jobherald
inside dpkg --install /tmp/old.deb
inside install -D /usr/share/jobherald/capture-logs.conf "$drop_in"
assert_contains "what dpkg printed" "$drop_in" "$(inside dpkg --install /tmp/new.deb 2>&1)"
assert_reads cause
