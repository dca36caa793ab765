#!/usr/bin/env bash
# The package of release 1.0, with alerts in its queue, is upgraded under a real systemd. Then
# backups are restored, and the release is gone back to.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

release_commit=b20c591
settings=/etc/jobherald/capture.ini
drop_in=/etc/systemd/system/jobherald-capture.service.d/capture-logs.conf
captures=/var/lib/jobherald-captures

has_queued() {
    (($(inside jobherald queue --json | wc -l) == $1))
}

told_jobs() {
    received ops '[.[].events[].job_id | values] | sort | join(" ")'
}

# As a site copied it from release 1.1.
put_drop_in() {
    put_inside "$drop_in" <<END
[Service]
ExecStart=
ExecStart=/usr/bin/jobherald capture $captures --logs cause
CapabilityBoundingSet=CAP_SETUID CAP_SETGID CAP_KILL
SystemCallFilter=@setuid
ProtectHome=read-only
PrivateTmp=no
END
    inside systemctl daemon-reload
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
mkdir "$WORK/release"
# Under sudo the checkout is another user's, which git would refuse.
export GIT_CONFIG_GLOBAL=$WORK/gitconfig
git config --global safe.directory '*'
git -C "$SOURCE_DIR" archive "$release_commit" | tar --extract --directory "$WORK/release"
SOURCE_DIR=$WORK/release BUILD_DIR=$WORK/release make_package DEB
install_inside "$PACKAGE"
rm -r "$WORK/packages"
assert_contains "the release" 1.0.0 "$(inside jobherald --version)"

start_receiver_inside ops
printf '%s\n' "[watch main]" "directory = $captures" "[destination ops]" "type = webhook" \
    "url = $(receiver_url ops)" | put_inside /etc/jobherald/jobherald.ini --owner=jobherald --mode=600
inside mkdir -p "$captures"
inside systemctl enable --now jobherald
fail_inside "$captures" 101
await_job ops 101
wait_until "an empty queue" has_queued 0
receiver_answers ops 503
fail_inside "$captures" 102
fail_inside "$captures" 103
wait_until "two in the queue" has_queued 2
queued_ids=$(inside jobherald queue --json | jq --slurp --compact-output 'map(.id) | sort')

note "The upgrade"
make_package DEB
put_inside /tmp/new.deb <"$PACKAGE"
printed=$(inside dpkg --force-confold --install /tmp/new.deb 2>&1)
assert_contains "the line to change" $'\n    logs = facts' "$printed"
wait_until "the copy of the old state" inside test -s /var/lib/jobherald/state.db.format-1
wait_until "the new daemon" inside systemctl --quiet is-active jobherald
assert "the queue" has_queued 2
receiver_answers ops 200
inside systemctl reload jobherald
fail_inside "$captures" 104
wait_until "all four" has_received ops '[.[].events[]] | length >= 4'
wait_until "an empty queue" has_queued 0
assert_equal "what was told" "101 102 103 104" "$(received ops '[.[].events[].job_id] | sort | join(" ")')"
assert_equal "the ids" "$queued_ids" \
    "$(received ops '[.[].events[] | select(.job_id == "102" or .job_id == "103") | .id] | sort')"
assert_contains "the past" "101  failed" "$(inside jobherald history)"

note "A backup is restored after the database was damaged"
state=/var/lib/jobherald
inside jobherald backup /root/copy
fail_inside "$captures" 105
await_job ops 105
assert_contains "a restore beside the daemon" "already running" \
    "$(inside jobherald restore /root/copy 2>&1 || true)"
inside systemctl stop jobherald
inside truncate --size=5000 "$state/state.db"
fail_inside "$captures" 106
inside jobherald restore /root/copy
assert_equal "the restored database" "jobherald jobherald 640" \
    "$(inside stat --format='%U %G %a' "$state/state.db")"
assert_equal "root's files in the state" "" "$(inside find "$state" -user root)"
inside systemctl start jobherald
await_job ops 106
wait_until "an empty queue" has_queued 0
assert_equal "what was told" "$(seq --separator=' ' 101 106)" "$(told_jobs)"

note "Going back to 1.0, by the steps that restore prints"
assert_reads off
put_drop_in
inside systemctl start jobherald-capture
inside systemctl stop jobherald
fail_inside "$captures" 107
steps=$(inside jobherald restore "$state/state.db.format-1")
inside dpkg --force-confold --install /tmp/jobherald.deb
assert_contains "the release" 1.0.0 "$(inside jobherald --version)"
if inside systemctl restart jobherald-capture; then
    fail "the collector of 1.0 started with the drop-in"
fi
inside sh -e -c "$(sed -n 's/^ *sudo //p' <<<"$steps")"
inside systemctl restart jobherald jobherald-capture
await_job ops 107
fail_inside "$captures" 108
await_job ops 108
assert "the collector of 1.0 runs" inside systemctl --quiet is-active jobherald-capture
assert_equal "what was told" "$(seq --separator=' ' 101 108)" "$(told_jobs)"

note "A backup is restored after the whole directory was lost"
inside systemctl stop jobherald jobherald-capture
inside dpkg --force-confold --install /tmp/new.deb
inside rm -r "$state"
inside jobherald restore /root/copy
assert_equal "the directory and the database" $'jobherald jobherald 750\njobherald jobherald 640' \
    "$(inside stat --format='%U %G %a' "$state" "$state/state.db")"
inside systemctl start jobherald
fail_inside "$captures" 109
await_job ops 109

note "A later upgrade leaves the collector's settings alone, and asks nothing"
inside sed -i 's/^logs = off/logs = facts/' "$settings"
assert_equal "what it said about them" "" \
    "$(inside dpkg --install /tmp/new.deb 2>&1 </dev/null | grep 'capture.ini\|logs =' || true)"
assert_reads facts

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
inside dpkg --install /tmp/jobherald.deb
put_drop_in
assert_contains "what dpkg printed" "$drop_in" "$(inside dpkg --install /tmp/new.deb 2>&1)"
assert_reads cause
