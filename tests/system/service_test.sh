#!/usr/bin/env bash
# The life of the .deb under a real systemd, from installation to purge.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

settings=/etc/jobherald/jobherald.ini

property() {
    inside systemctl show --value --property "$1" jobherald
}

has_property() {
    [[ $(property "$1") == "$2" ]]
}

# runs_after PID
runs_after() {
    ! has_property MainPID "$1" && has_property SubState running
}

# add_settings NAME LINE...
add_settings() {
    printf '%s\n' "${@:2}" | put_inside "/etc/jobherald/conf.d/$1.ini"
}

# shows PART COMMAND...
shows() {
    [[ $("${@:2}") == *"$1"* ]]
}

refused() {
    ! "$@" 2>/dev/null
}

# is_unhealthy TEXT
is_unhealthy() {
    local output status=0
    output=$(inside env COLUMNS=1000 jobherald status 2>&1) || status=$?
    [[ $status == 1 && $output == *"NOT HEALTHY: "*"$1"* ]]
}

# await_health EVENT TEXT
await_health() {
    wait_until "$1: $2" has_received plain \
        "any(.[].events[]; .event == \"$1\" and (.summary | contains(\"$2\")))"
}

sandbox_start
make_package DEB
start_receiver_inside plain
start_receiver_inside credential

note "As installed, it starts and prints alerts to the journal"
install_inside "$PACKAGE"
assert_equal "the state after installation" inactive "$(property ActiveState)"
fail_inside /var/lib/jobherald-captures 100
inside systemctl enable --now jobherald
pid=$(property MainPID)
assert_equal "the daemon's user" jobherald "$(inside stat --format=%U "/proc/$pid")"
wait_until "the alert" shows "FAILED: lm-finetune (100)" inside journalctl --unit jobherald

note "A reload takes in a secret, and captures under /home, /scratch and /tmp"
receiver_url plain | put_inside /etc/jobherald/plain.url --owner=jobherald --mode=600
add_settings plain '[destination plain]' 'type = webhook' 'url_file = ../plain.url' \
    'retry_max = 1s'
for top in home scratch tmp; do
    inside mkdir -p "/$top/captures"
    add_settings "$top" "[watch $top]" "directory = /$top/captures" 'poll_interval = 500ms'
done
inside systemctl reload jobherald
fail_inside /home/captures 101
fail_inside /scratch/captures 102
fail_inside /tmp/captures 103
for job in 101 102 103; do await_job plain "$job"; done

note "It sees a mount that appears later"
inside mount -t tmpfs -o mode=755 tmpfs /scratch/captures
fail_inside /scratch/captures 104
await_job plain 104

note "A bad reload fails, and changes nothing"
add_settings bad '[daemon]' 'retension = 1d'
assert "the reload fails" refused inside systemctl reload jobherald
wait_until "the reason" shows "bad.ini:2:" inside journalctl --unit jobherald
fail_inside /home/captures 105
await_job plain 105
assert_equal "the daemon's process" "$pid" "$(property MainPID)"
wait_until "the status" is_unhealthy "the last reload failed"

note "Bad settings stop it for good"
assert "the restart fails" refused inside systemctl restart jobherald
assert_equal "the state, which is not auto-restart" "failed 2" \
    "$(property SubState) $(property ExecMainStatus)"
inside rm /etc/jobherald/conf.d/bad.ini

note "A credential works at the start and in a reload, and metrics are written"
receiver_url credential | put_inside /etc/jobherald/root.url --mode=600
printf '[Service]\nLoadCredential=ops.url:/etc/jobherald/root.url\n' |
    put_inside /etc/systemd/system/jobherald.service.d/secrets.conf
add_settings credential '[destination credential]' 'type = webhook' 'url_file = ops.url'
inside install -d --group=jobherald --mode=775 /var/lib/node_exporter
inside systemctl daemon-reload
inside systemctl start jobherald
add_settings metrics '[daemon]' 'metrics_file = /var/lib/node_exporter/jobherald.prom'
inside systemctl reload jobherald
wait_until "the metrics" inside grep -qs jobherald_healthy /var/lib/node_exporter/jobherald.prom
fail_inside /home/captures 106
await_job credential 106
await_job plain 106

note "A member of the group can ask, but cannot read a secret"
inside useradd --groups jobherald member
inside useradd stranger
wait_until "a healthy status" inside_as member jobherald status
assert "history while running" shows 106 inside_as member jobherald history
assert "a stranger sees no other's job" shows "No such events" inside_as stranger jobherald history
assert "the state is there" inside test -s /var/lib/jobherald/state.db
assert "a stranger cannot read it" refused inside_as stranger cat /var/lib/jobherald/state.db
for secret in /etc/jobherald/{plain,root}.url /run/credentials/jobherald.service/ops.url; do
    assert "the secret is there" inside test -s "$secret"
    assert "the secret is closed" refused inside_as member cat "$secret"
done
inside systemctl stop jobherald
assert "history while stopped" shows 106 inside_as member jobherald history
assert "explain while stopped" shows lm-finetune inside_as member jobherald explain 106
inside systemctl start jobherald

note "It is restarted after kill -9"
pid=$(property MainPID)
inside systemctl kill --signal=KILL jobherald
fail_inside /home/captures 107
wait_until "the restart" runs_after "$pid"
await_job plain 107
assert_equal "the limit on restarts" 0 "$(property StartLimitIntervalUSec)"

note "An upgrade restarts it, and keeps the queue and the settings"
receiver_answers plain 503
fail_inside /home/captures 108
wait_until "a refused post" test -s "$WORK/plain.refused"
inside sed -i 's/^;retention = .*/retention = 45d/' "$settings"
pid=$(property MainPID)
# Only the queue can now tell of this job.
inside rm /home/captures/108.txt
install_inside "$PACKAGE"
assert "the daemon was restarted" runs_after "$pid"
assert "the settings were kept" inside grep -qx 'retention = 45d' "$settings"
assert "the queue was kept" shows '"108"' inside jobherald queue --json
receiver_answers plain 200
await_job plain 108
assert_equal "the jobs that were posted" "101 102 103 104 105 106 107 108" \
    "$(received plain '[.[].events[].job_id | values] | sort | join(" ")')"

note "An upgrade whose settings do not load leaves the daemon alone"
add_settings old '[route old]' 'from = RUNNING' 'to = plain'
pid=$(property MainPID)
assert_contains "what dpkg printed" "old.ini:2:" "$(install_inside "$PACKAGE" 2>&1)"
assert_contains "the package" "install ok installed" "$(inside dpkg --status jobherald)"
assert_equal "the daemon's process" "$pid" "$(property MainPID)"
fail_inside /home/captures 109
await_job plain 109
inside rm /etc/jobherald/conf.d/old.ini

note "Removal stops it, and even a purge keeps the state"
inside dpkg --remove jobherald
assert_equal "the state after removal" inactive "$(property ActiveState)"
assert "removal keeps the settings" inside test -f "$settings"
inside dpkg --purge jobherald
assert "a purge removes the settings" inside test ! -e "$settings"
assert "a purge disables the unit" \
    inside test ! -L /etc/systemd/system/multi-user.target.wants/jobherald.service
install_inside "$PACKAGE"
assert "the state was kept" shows 108 inside jobherald history

note "A site's script stops while a job runs"
inside rm -r /etc/jobherald/conf.d /etc/systemd/system/jobherald.service.d
inside systemctl daemon-reload
inside mount -t tmpfs -o size=16m tmpfs /var/lib/jobherald
metrics=/var/lib/jobherald/jobherald.prom
add_settings small '[daemon]' "metrics_file = $metrics" '[warnings]' 'vanished_after = 2s' \
    '[destination plain]' 'type = webhook' "url = $(receiver_url plain)"
inside rm -f /var/lib/jobherald-captures/100.txt
inside systemctl start jobherald
write_failure "$WORK" 110
sed 's/JobState=FAILED/JobState=RUNNING/' "$WORK/110.txt" | put_inside /var/lib/jobherald-captures/110.txt
await_health watch_stale "has had no capture"
wait_until "the status" is_unhealthy "jobs were running"
fail_inside /var/lib/jobherald-captures 111
await_health recovered "getting captures again"

note "The disk that holds the state and the metrics fills up"
add_settings small '[daemon]' "metrics_file = $metrics" \
    '[destination plain]' 'type = webhook' "url = $(receiver_url plain)"
inside systemctl reload jobherald
fail_inside /var/lib/jobherald-captures 112
await_job plain 112
wait_until "a healthy metric" inside grep -qx 'jobherald_healthy 1' "$metrics"
assert "the disk is filled" refused inside dd if=/dev/zero of=/var/lib/jobherald/filler bs=4k
fail_inside /var/lib/jobherald-captures 113
await_health unhealthy "disk is full"
assert "the status" is_unhealthy "disk is full"
assert "the metric" inside grep -qx 'jobherald_healthy 0' "$metrics"
assert "commits have failed" shows "cannot save the database" inside journalctl --unit jobherald
inside rm /var/lib/jobherald/filler
await_job plain 113
await_health recovered "being saved again"
wait_until "a healthy metric" inside grep -qx 'jobherald_healthy 1' "$metrics"
