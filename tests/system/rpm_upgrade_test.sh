#!/usr/bin/env bash
# The RPM's scripts under a real systemd. This is Debian, so rpm is told to overlook dependencies.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"
need_commands rpm rpmbuild

daemon_pid() {
    inside systemctl show --value --property MainPID jobherald
}

# run_rpm ACTION. Like an upgrade, --reinstall runs the new package's scripts and the old one's.
run_rpm() {
    inside rpm --dbpath /tmp/rpmdb --nodeps "$1" /tmp/jobherald.rpm 2>&1
}

sandbox_start
make_package RPM
put_inside /tmp/jobherald.rpm <"$PACKAGE"
run_rpm --install
inside mkdir -p /var/lib/jobherald-captures
inside systemctl start jobherald

note "An upgrade whose settings do not load leaves the daemon alone"
printf '%s\n' '[route old]' 'from = RUNNING' | put_inside /etc/jobherald/conf.d/old.ini
pid=$(daemon_pid)
assert_contains "what rpm printed" "old.ini:2:" "$(run_rpm --reinstall)"
assert_equal "the daemon's process" "$pid" "$(daemon_pid)"
assert_equal "RefuseManualStop afterwards" no \
    "$(inside systemctl show --value --property RefuseManualStop jobherald)"

note "With good settings, an upgrade restarts it"
inside rm /etc/jobherald/conf.d/old.ini
run_rpm --reinstall
assert "the daemon runs" inside systemctl --quiet is-active jobherald
assert "the daemon was restarted" test "$(daemon_pid)" != "$pid"
