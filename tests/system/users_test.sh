#!/usr/bin/env bash
# Two ordinary users and an admin, under the packaged unit. None of them can read the settings or the
# state, and neither user can see or change what is the other's.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

# as LOGIN ARGUMENT...
as() {
    inside_as "$1" jobherald "${@:2}"
}

# shows PART COMMAND...
shows() {
    [[ $("${@:2}" 2>&1 || true) == *"$1"* ]]
}

# is_refused LOGIN ARGUMENT...
is_refused() {
    local output
    output=$(as "$@" 2>&1) && fail "$1 may run ${*:2}"
    assert_contains "$1's ${*:2}" "is for admins" "$output"
}

# end_job JOB_ID OWNER [STATE]
end_job() {
    sed -e "s/242645/$1/g" -e "s/UserId=usrone001/UserId=$2/" -e "s/JobState=FAILED/JobState=${3:-FAILED}/" \
        "$SOURCE_DIR/tests/captures/site/242645.txt" | put_inside "/var/lib/jobherald-captures/$1.txt"
    wait_until "job $1" shows "$1" inside jobherald history --events failures,completed
}

# told JOB_ID prints the destinations that it has gone to or waits for.
told() {
    inside jobherald explain --json "$1" | jq --raw-output '[.events[].deliveries[].destination] | sort | join(" ")'
}

sandbox_start
make_package DEB
install_inside "$PACKAGE"
start_receiver_inside ops
start_receiver_inside lab
inside groupadd hpc-admins
inside groupadd physics
inside useradd --create-home --groups physics alice
inside useradd --create-home bob
inside useradd --create-home --groups hpc-admins carol
inside useradd --groups jobherald member
put_inside /etc/jobherald/lab.url --owner=jobherald --mode=600 </dev/null
# Nothing listens for the mail, so that it stays in view in the queues.
put_inside /etc/jobherald/jobherald.ini --owner=jobherald --mode=600 <<END
[daemon]
admin_group = hpc-admins
[watch main]
backfill = all
directory = /var/lib/jobherald-captures
[destination ops]
type = webhook
url = $(receiver_url ops)
give_up_after = 2s
[destination lab]
type = webhook
url_file = lab.url
[destination mail]
type = email
url = smtp://127.0.0.1:1
from = hpc@example.org
email = {user}@example.org
[destination sms]
type = email
url = smtp://127.0.0.1:1
from = hpc@example.org
email = {user}@sms.example.org
[users]
may_choose = mail, sms
[route all]
to = ops, mail
[route lab]
group = physics
to = lab
END

note "A lab's empty file stops neither the start nor a reload"
inside systemctl start jobherald
inside systemctl reload jobherald
assert "a plain check fails" shows "lab.url is empty" inside jobherald check
end_job 101 alice
end_job 201 bob
await_job ops 201
assert_equal "alice's job" "lab mail ops" "$(told 101)"
assert_equal "bob's job" "mail ops" "$(told 201)"
receiver_url lab | put_inside /etc/jobherald/lab.url --owner=jobherald --mode=600
inside systemctl reload jobherald
await_job lab 101

note "Each user sees their own, and nothing else"
assert "alice's explain" shows "mail, by route all" as alice explain 101
assert_equal "alice's history" "alice" "$(as alice history --json | jq --raw-output .user | sort -u)"
assert_equal "her search for bob's" "" "$(as alice history --json --user bob)"
assert "her own view" shows "mail (alice@example.org): failures" as alice me
assert_equal "bob in it" 0 "$(as alice me | grep -c 'bob\|201' || true)"
others=$(as alice explain 201 2>&1; echo "status $?") || true
unknown=$(as alice explain 999 2>&1; echo "status $?") || true
assert_contains "another's job" "is not known" "$others"
assert_equal "another's job" "${unknown//999/201}" "$others"
assert "she cannot pass for bob" shows "--owner is for admins" as alice history --owner bob
for command in status queue report "mute --for 1h" "unmute 1" "queue drop mail" "queue retry ops" "backup /home/bob/copy"; do
    # shellcheck disable=SC2086 # a list of words
    is_refused bob $command
done
assert_equal "what bob's backup left" "" "$(inside ls /home/bob)"
assert "the daemon's group reads" shows 201 as member history
is_refused member mute --for 1h
is_refused member queue drop mail

note "Each user changes their own, and that survives a restart"
as alice me off --for 8h
as bob me via sms
as bob me events failures,completed
as bob me notify 103
inside systemctl restart jobherald
end_job 102 alice
end_job 202 bob COMPLETED
wait_until "alice's groups" shows lab told 102
assert_equal "with alice off" "lab ops" "$(told 102)"
wait_until "bob's choice" shows sms told 202
assert "her reason" shows "turned alerts off" as alice explain 102
assert "bob is still on" shows "Alerts for bob are on" as bob me
as alice me on
as alice me notify 104
end_job 103 alice COMPLETED
end_job 104 alice COMPLETED
wait_until "the job that she awaits" shows mail told 104
assert_equal "her job that bob awaited" "" "$(told 103)"

note "The admin"
mute=$(as carol mute --user bob --for 2h --why "a bad sweep")
assert "status lists it" shows "a bad sweep" as carol status
end_job 203 bob
wait_until "bob's reason" shows "muted by mute $mute, set by carol: a bad sweep" as bob explain 203
as carol unmute "$mute"
assert "drop" shows "Dropped" as carol queue drop mail
receiver_answers ops 503
end_job 204 bob
wait_until "a loss" shows "given up" as carol explain 204
receiver_answers ops 200
as carol queue retry ops --since 1h
await_job ops 204
assert "a report" shows "nlpgroup,8,3,5," as carol report --month 2025-08 --by account --csv
as carol backup /home/carol/state.db
assert_equal "the backup's owner" "carol 600" "$(inside stat --format='%U %a' /home/carol/state.db)"
assert_equal "the backup's events" "$(as carol history --json --events failures)" \
    "$(as carol history --json --events failures --state-dir /home/carol)"
journal=$(inside journalctl --unit jobherald --output cat)
for change in "alice ran me off --for 8h" "bob ran me via sms" "carol set mute $mute" "carol ended mute" "carol dropped" "carol queued 1 event"; do
    assert_contains "the log" "$change" "$journal"
done

note "A client that stops reading keeps no query from running, and loses nothing"
for job in $(seq 1001 1600); do
    sed -e "s/242645/$job/g" -e "s/UserId=usrone001/UserId=bob/" "$SOURCE_DIR/tests/captures/site/242645.txt"
done | put_inside /var/lib/jobherald-captures/many.txt
wait_until "the last job" shows '"1600"' inside jobherald history --json --user bob
# shellcheck disable=SC2016 # Perl's variables
inside_as bob perl -MIO::Socket::UNIX -e '
    my $socket = IO::Socket::UNIX->new(Peer => "/run/jobherald/control.sock") or die $!;
    print $socket q({"command":"history","operands":[],"flags":{"json":true}}), "\n";
    read $socket, my $first, 1;
    open my $sign, ">", "/home/bob/stopped";
    select undef, undef, undef, 0.1 until -e "/home/bob/go";
    print $first, <$socket>' >"$WORK/late" &
reader=$!
wait_until "the first byte" inside test -e /home/bob/stopped
assert "another user's query" shows 101 as alice history
whole=$(as bob history --json | wc -l)
inside touch /home/bob/go
wait "$reader"
assert_equal "the lines of the stopped query" "$whole" "$(wc -l <"$WORK/late")"
