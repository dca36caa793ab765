#!/usr/bin/env bash
# The RPM's scripts under a real systemd. This is Debian, so rpm is told to overlook dependencies.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"
need_commands rpm rpmbuild

settings=/etc/jobherald/capture.ini

daemon_pid() {
    inside systemctl show --value --property MainPID jobherald
}

collector_pid() {
    inside systemctl show --value --property MainPID jobherald-capture
}

level() {
    inside sed -n 's/^logs=//p' /var/lib/jobherald-captures/.heartbeat
}

# run_rpm ACTION [FILE]. Like an upgrade, --reinstall runs the new package's scripts and the old one's.
run_rpm() {
    inside rpm --dbpath /tmp/rpmdb --nodeps --oldpackage "$1" "${2:-/tmp/jobherald.rpm}" 2>&1
}

sandbox_start
make_package RPM
put_inside /tmp/jobherald.rpm <"$PACKAGE"
make_release_package 1.1.0 RPM
put_inside /tmp/old.rpm <"$PACKAGE"
run_rpm --install /tmp/old.rpm
inside mkdir -p /var/lib/jobherald-captures
inside systemctl start jobherald

note "An upgrade leaves the daemon of 1.1 alone if its settings no longer load"
printf '%s\n' '[route old]' 'from = RUNNING' | put_inside /etc/jobherald/conf.d/old.ini
pid=$(daemon_pid)
assert_contains "what rpm printed" "old.ini:2:" "$(run_rpm --upgrade)"
assert_equal "the daemon's process" "$pid" "$(daemon_pid)"
assert_equal "RefuseManualStop afterwards" no \
    "$(inside systemctl show --value --property RefuseManualStop jobherald)"

note "With good settings, an upgrade restarts it"
inside rm /etc/jobherald/conf.d/old.ini
run_rpm --reinstall
assert "the daemon runs" inside systemctl --quiet is-active jobherald
assert "the daemon was restarted" test "$(daemon_pid)" != "$pid"

note "The way back to 1.1"
inside systemctl stop jobherald
inside jobherald restore /var/lib/jobherald/state.db.format-2
run_rpm --upgrade /tmp/old.rpm
inside systemctl restart jobherald
assert_contains "the release" 1.1.0 "$(inside jobherald --version)"

note "An upgrade from 1.1 reads no logs, and a new installation reads facts"
inside rm "$settings"
inside systemctl start jobherald-capture
assert_contains "the line to change" $'\n    logs = facts' "$(run_rpm --upgrade)"
assert_equal "the level after the upgrade" off "$(level)"
inside rpm --dbpath /tmp/rpmdb --erase jobherald
inside rm "$settings"
run_rpm --install
inside systemctl start jobherald-capture
assert_equal "the level as installed" facts "$(level)"

note "An upgrade leaves the collector and its settings alone if they do not load"
pid=$(collector_pid)
echo 'logs = fact' | put_inside "$settings"
assert_contains "what rpm printed" "capture.ini:1:" "$(run_rpm --reinstall)"
assert_equal "the collector's process" "$pid" "$(collector_pid)"

note "Removal keeps the settings only if they were changed"
inside rpm --dbpath /tmp/rpmdb --erase jobherald
run_rpm --install
assert_equal "the settings" "logs = fact" "$(inside cat "$settings")"
inside cp /usr/share/jobherald/capture.ini "$settings"
inside rpm --dbpath /tmp/rpmdb --erase jobherald
assert "they are gone" inside test ! -e "$settings"
