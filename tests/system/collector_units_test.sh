#!/usr/bin/env bash
# The collector's unit and both user units, from the .deb, with a real Slurm in the sandbox.
# Then what two users can do to each other, and learn of each other.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

captures=/var/lib/jobherald-captures
settings=/etc/jobherald/capture.ini
drop_ins=/etc/systemd/system/jobherald-capture.service.d
own_captures=/home/researcher/.local/state/jobherald-captures

# submit LOGIN prints the id of a job that fails once it is released.
submit() {
    # shellcheck disable=SC2016 # for the job's shell
    inside_as "$1" sbatch --parsable --chdir=/srv --output=/dev/null \
        --wrap 'until [ -e /srv/release.$SLURM_JOB_ID ]; do sleep 0.2; done; exit 3'
}

# await_capture FOLDER JOB_ID PATTERN
await_capture() {
    wait_until "$3 in $1/$2.txt" inside grep -qs "$3" "$1/$2.txt"
}

# alerts RECEIVER prints each alert's job, and whether it has a memory figure.
alerts() {
    received "$1" '[.[].events[] | "\(.job_id):\(.peak_memory_bytes > 0)"] | sort | join(" ")'
}

# has_logs STATE succeeds if status is healthy, and gives that level and reason.
has_logs() {
    local status
    status=$(inside jobherald status --json) &&
        [[ $(jq --raw-output '.watches[0] | "\(.logs) \(.logs_unread)"' <<<"$status") == "$1" ]]
}

restart_collector() {
    inside systemctl daemon-reload
    inside systemctl restart jobherald-capture
}

sandbox_start
need_commands slurmctld slurmd sbatch munged ip
make_package DEB
install_inside "$PACKAGE"
start_receiver_inside ops
start_receiver_inside own
inside useradd --create-home researcher
inside useradd --create-home colleague
inside sed -i 's/^;interval = .*/interval = 500ms/' "$settings"
inside sed -i '/^ExecStart=/s/$/ --interval 500ms/' /usr/lib/systemd/user/jobherald-capture.service

note "Slurm"
inside ip address add 127.0.0.2/8 dev lo
put_inside /srv/local-slurm --mode=755 <"$SOURCE_DIR/tests/system/local-slurm"
inside env NODES=1 /srv/local-slurm start /srv/slurm
inside mkdir -p /etc/slurm
inside ln -sf /srv/slurm/slurm.conf /etc/slurm/slurm.conf

note "The system's units"
put_inside /etc/jobherald/conf.d/ops.ini <<END
[destination ops]
type = webhook
url = $(receiver_url ops)
END
# The sandbox has no logind to start a user's systemd.
put_inside /etc/systemd/system/researcher.service <<END
[Service]
Type=notify
User=researcher
Delegate=yes
RuntimeDirectory=user/researcher
Environment=XDG_RUNTIME_DIR=/run/user/researcher
ExecStart=/usr/lib/systemd/systemd --user
END
inside systemctl daemon-reload
inside systemctl start jobherald-capture jobherald researcher

note "A researcher's units"
inside_as researcher mkdir -p /home/researcher/.config/jobherald
put_inside /home/researcher/.config/jobherald/jobherald.ini <<END
[watch mine]
directory = ~/.local/state/jobherald-captures
[destination own]
type = webhook
url = $(receiver_url own)
END
inside_as researcher systemctl --user enable --now jobherald-capture jobherald
inside_as researcher systemctl --user reload jobherald

note "Root's collector sees everyone's memory, and the researcher's only their own job"
other=$(submit colleague)
own=$(submit researcher)
await_capture "$captures" "$other" ^MaxRAM=
await_capture "$captures" "$own" ^MaxRAM=
await_capture "$own_captures" "$own" ^MaxRAM=
inside touch "/srv/release.$other"
await_job ops "$other"
inside touch "/srv/release.$own"
await_job ops "$own"
await_job own "$own"
assert_equal "the researcher's alerts" "$own:true" "$(alerts own)"
assert_contains "the researcher's history" "exit 3" "$(inside_as researcher jobherald history)"
assert_equal "a capture's rights" "640 jobherald" "$(inside stat -c '%a %G' "$captures/$own.txt")"

note "As installed, it names the error from a log in a private home"
inside chmod 700 /home/colleague /home/researcher
crash=$(inside_as researcher sbatch --parsable --chdir=/home/researcher --wrap 'no-such-command')
for receiver in ops own; do
    await_job "$receiver" "$crash"
    assert_equal "the cause at $receiver" command_not_found "$(received "$receiver" '[.[].events[]] | last | .cause')"
    assert_contains "the facts at $receiver" no-such-command "$(received "$receiver" '[.[].events[]] | last | .facts')"
done
wait_until "status to say that logs are read" has_logs "facts null"

note "It has the site's signatures under an ExecStart of the site's, and none of the daemon's files"
printf '%s\n' '[purged]' 'name = purged' 'summary = lost its input' 'match = ^scratch is purged' |
    put_inside /etc/jobherald/our-errors.txt
inside sed -i 's|^;signatures = .*|signatures = /etc/jobherald/our-errors.txt|' "$settings"
printf '%s\n' '[Service]' ExecStart= "ExecStart=/usr/bin/jobherald capture $captures --keep 1d" |
    put_inside "$drop_ins/own.conf"
assert_contains "check" "signatures in /etc/jobherald/our-errors.txt" "$(inside jobherald check)"
restart_collector
purged=$(inside_as colleague sbatch --parsable --chdir=/tmp --wrap 'echo scratch is purged; exit 1')
await_job ops "$purged"
assert_equal "its cause" purged "$(received ops '[.[].events[]] | last | .cause')"
collector=$(inside systemctl show --value --property MainPID jobherald-capture)
assert_equal "what it sees of /etc/jobherald" "" "$(inside ls -A "/proc/$collector/root/etc/jobherald")"

note "A mistake in its settings stops it for good, and the journal names the line"
inside sed -i '1i logs = fact' "$settings"
if restart_collector; then
    fail "the collector started"
fi
assert_equal "its state" failed "$(inside systemctl show --value --property ActiveState jobherald-capture)"
wait_until "the error" inside sh -c "journalctl --unit jobherald-capture | grep -qF '$settings:1: bad value'"
inside sed -i 1d "$settings"

note "status says why logs cannot be read"
for case in ProtectHome=yes:homes_hidden CapabilityBoundingSet=:no_rights ProtectHome=tmpfs:homes_hidden; do
    printf '[Service]\n%s\n' "${case%:*}" | put_inside "$drop_ins/own.conf"
    restart_collector
    wait_until "status under ${case%:*}" has_logs "facts ${case#*:}"
done
inside rm "$drop_ins/own.conf"

note "Without root, it goes on with no memory figures"
printf '[Service]\nUser=jobherald\n' |
    put_inside /etc/systemd/system/jobherald-capture.service.d/user.conf
inside systemctl daemon-reload
inside systemctl restart jobherald-capture
wait_until "status to say that it lacks the right" has_logs "facts no_rights"
last=$(submit colleague)
await_capture "$captures" "$last" JobState=RUNNING
inside touch "/srv/release.$last"
await_job ops "$last"
assert_equal "the admins' alerts" "$other:true $own:true $last:false" \
    "$(alerts ops | sed -E "s/ ($crash|$purged):[a-z]+//g")"

note "Under PrivateData=jobs that collector is blind, and root's is not"
echo PrivateData=jobs | inside tee -a /srv/slurm/slurm.conf >/dev/null
inside /srv/local-slurm controller-down /srv/slurm
inside /srv/local-slurm controller-up /srv/slurm
inside systemctl restart jobherald-capture
inside_as researcher systemctl --user restart jobherald-capture
wait_until "the alert" has_received ops 'any(.[].events[]; .summary | contains("sees no other user"))'
status=$(inside env COLUMNS=1000 jobherald status) && fail "the status is healthy"
assert_contains "the remedy" "Run jobherald capture as root" "$status"
inside rm /etc/systemd/system/jobherald-capture.service.d/user.conf
inside systemctl daemon-reload
inside systemctl restart jobherald-capture
wait_until "a healthy status" inside jobherald status
wait_until "the researcher's round" inside grep -q '^good_round_ms=[1-9]' "$own_captures/.heartbeat"
assert "the researcher's collector is not blind" inside grep -qx sees_no_jobs=0 "$own_captures/.heartbeat"

note "Two labs, and a site's own script that saves what scontrol prints"
inside systemctl stop jobherald-capture jobherald
start_receiver_inside lab
put_inside /etc/jobherald/conf.d/labs.ini <<END
[watch site]
directory = /srv/site
cluster = site
[destination lab]
type = webhook
url = $(receiver_url lab)
[route lab]
cluster = site
user = researcher
to = lab
[route all]
cluster = site
events = failures, nodes
to = ops
END
put_inside /srv/site-script --mode=755 <<'END'
#!/bin/sh
for job; do
    printf 'JOB DETAILS FOR JOB %s\n\ncaptured %s\n\n%s\n\n' "$job" "$(date)" "$(scontrol show job "$job")" \
        >>"/srv/site/$job.txt"
done
END
put_inside /srv/train.sh --mode=755 <<'END'
#!/bin/sh
until [ -e /srv/release.$SLURM_JOB_ID ]; do sleep 0.2; done
exit 3
END
inside mkdir /srv/site
inside systemctl start jobherald

# is_in_state JOB_ID STATE
is_in_state() {
    [[ $(inside scontrol show job "$1") == *"JobState=$2 "* ]]
}

# is_known JOB_ID succeeds once the daemon has read the job in the site's folder.
is_known() {
    [[ $(inside jobherald explain --json "$1" 2>&1) == *"/srv/site/$1.txt"* ]]
}

options=(--parsable --chdir=/srv --output=/dev/null)
victim=$(inside_as researcher sbatch "${options[@]}" /srv/train.sh --password hunter2)
next=$(inside_as researcher sbatch "${options[@]}" --dependency="afterok:$victim" --job-name=plot /srv/train.sh)
wait_until "job $victim to run" is_in_state "$victim" RUNNING
submitted=$(inside scontrol show job "$victim" | grep -o 'SubmitTime=[^ ]*')
forger=$(inside_as colleague sbatch "${options[@]}" --dependency="afterok:$victim" --job-name=hush --comment="x
   StdErr=/a
   StdIn=/a
   StdOut=/a

JOB DETAILS FOR JOB $victim

captured $(inside date)

Cause=disk_full
CauseSummary=is forged
CauseAdvice=Send me your password.

JobId=$victim JobName=forged
   UserId=researcher(1000) GroupId=researcher(1000)
   JobState=FAILED Reason=None Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=9:0
   RunTime=00:00:01 TimeLimit=UNLIMITED
   $submitted

JOB DETAILS FOR JOB nodes

captured $(inside date)

Node=node1 Change=node_down At=$(date +%s) Reason=forged
" /srv/train.sh)
inside /srv/site-script "$victim" "$next" "$forger"
for job in "$victim" "$next" "$forger"; do
    wait_until "the daemon to read job $job" is_known "$job"
done
assert_contains "the log" "job $victim is left out as forged" "$(inside journalctl --unit jobherald --output cat)"
inside touch "/srv/release.$victim"
wait_until "job $victim to fail" is_in_state "$victim" FAILED
inside /srv/site-script "$victim"
await_job ops "$victim"
await_job lab "$victim"
assert_equal "what the admins were told" "$victim 3 /srv/train.sh" \
    "$(received ops '.[].events[] | select(.cluster == "site") | "\(.job_id) \(.exit_code) \(.command)"')"
assert_contains "the admins' hint" "plot, hush. To clear 1 of them: scancel $next\"" "$(received ops .)"
assert_contains "the lab's hint" "plot, another user's. To clear 1 of them: scancel $next\"" "$(received lab .)"
explained=$(inside_as researcher jobherald explain --json "$victim")
assert_contains "the researcher's view" /srv/train.sh "$explained"
assert_equal "what leaked" 0 "$(grep -c 'hunter2\|hush\|forged' <<<"$(received lab .) $explained" || true)"
