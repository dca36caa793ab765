#!/usr/bin/env bash
# The package of each earlier release is upgraded at work, under a real systemd and Slurm, and then
# gone back to. It has alerts in its queue, an array under way and, from 1.1 on, a `follow` running.
# shellcheck disable=SC2016 # the jobs' scripts are not this shell's
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

state=/var/lib/jobherald
captures=/var/lib/jobherald-captures
drop_ins=/etc/systemd/system/jobherald-capture.service.d
own_state=/home/researcher/.local/state/jobherald/follow/state

# submit NAME SCRIPT [SBATCH_OPTION...] prints the job's id.
submit() {
    inside_as researcher sbatch --parsable --chdir=/home/researcher --job-name="$1" --wrap="$2" "${@:3}"
}

fail_job() {
    submit "$1" '/usr/bin/python3 -c "import tensorflux"' >/dev/null
}

# end_task TASK EXIT_CODE
end_task() {
    echo "$2" | put_inside "/srv/ends/$1"
}

# told RECEIVER prints the jobs' names, with their tasks, and any other event but a greeting.
told() {
    received "$1" '[.[].events[] | select(.event != "test")
        | (.name // .event) + (.array_task_id // "" | tostring)] | sort | join(" ")'
}

await_name() {
    wait_until "$2 at $1" has_received "$1" "any(.[].events[]; .name == \"$2\")"
}

await_chat() {
    wait_until "'$1' in the chat" grep -q -e "$1" "$WORK/chat.bodies"
}

# queued [FLAG...] prints the ids of the events that a webhook is owed.
queued() {
    inside jobherald queue --json "$@" |
        jq --slurp --compact-output 'map(select(.destination | IN("ops", "webhook")) | .id) | sort'
}

# has_queued COUNT [FLAG...]
has_queued() {
    (($(queued "${@:2}" | jq length) == $1))
}

has_empty_queue() {
    [[ -z $(inside jobherald queue --json) ]]
}

has_follow() {
    [[ $release != 1.0.0 ]]
}

follow() {
    inside_as researcher jobherald follow "$@"
}

start_follow() {
    follow --webhook "$(receiver_url own)" --interval 500ms --detach
}

install_release() {
    note "Release $release at work"
    inside env NODES=1 /srv/local-slurm start /srv/slurm
    make_release_package "$release" DEB
    install_inside "$PACKAGE"
    assert_contains "the release" "$release" "$(inside jobherald --version)"
    put_inside /etc/jobherald/jobherald.ini --owner=jobherald --mode=600 <<END
[watch main]
directory = $captures
[destination ops]
type = webhook
url = $(receiver_url ops)
retry_max = 1s
[destination chat]
type = slack
url = $(receiver_url chat)
retry_max = 1s
[route ops]
events = failures, health
to = ops
[route sweeps]
name = sweep*
group_window = 1s
to = chat
END
    put_inside "$drop_ins/0-quick.conf" <<END
[Service]
ExecStart=
ExecStart=/usr/bin/jobherald capture $captures --interval 500ms
END
    inside systemctl daemon-reload
    inside systemctl enable --now jobherald-capture jobherald
    if has_follow; then start_follow; fi
}

# Of the array's tasks, 1 has completed, 2 was sent, 3 is queued, 4 and 5 run, and 6 waits.
leave_work_under_way() {
    fail_job old
    await_name ops old
    array=$(submit sweep 'end=/srv/ends/$SLURM_ARRAY_TASK_ID
        until [ -e $end ]; do sleep 0.2; done; exit $(cat $end)' --array=1-6%2)
    end_task 1 0
    end_task 2 3
    await_name ops sweep
    await_chat "${array}_2"
    wait_until "an empty queue" has_queued 0
    if has_follow; then await_name own sweep; fi

    receiver_answers ops 503
    receiver_answers chat 503
    fail_job queued
    end_task 3 3
    wait_until "two in the queue" has_queued 2
    queued_ids=$(queued)
    wait_until "task 5" inside grep -qrs "^JobId=.* ArrayTaskId=5 " "$captures"
}

upgrade() {
    note "The upgrade from $release"
    assert_contains "the line to change" $'\n    logs = facts' \
        "$(inside dpkg --force-confold --install /tmp/new.deb 2>&1)"
    assert "the copy of the old state" inside test -s "$state/state.db.format-$format"
    assert_equal "the queue" "$queued_ids" "$(queued)"
    inside sed -i 's/^logs = off/logs = facts/' /etc/jobherald/capture.ini
    inside systemctl restart jobherald-capture

    receiver_answers ops 200
    receiver_answers chat 200
    fail_job new
    await_name ops new
    assert_equal "the cause, and the ids that were queued" "tensorflux $queued_ids" "$(received ops '
        [.[].events[]] | (.[] | select(.name == "new") | .facts.module) + " " +
        (map(select(.name == "queued" or .array_task_id == "3") | .id) | sort | tojson)')"
}

restart_follow() {
    note "The follow of $release goes on, and is then restarted"
    await_name own new
    assert_equal "its cause" missing_python_module \
        "$(received own '.[].events[] | select(.name == "new") | .cause')"
    wait_until "its empty queue" has_queued 0 --state-dir "$own_state"
    receiver_answers own 503
    fail_job owed
    wait_until "its queue" has_queued 1 --state-dir "$own_state"
    assert_equal "the new program's answer" Stopped. "$(follow --stop)"
    fail_job missed
    await_name ops missed
    receiver_answers own 200
    start_follow
    await_name own owed
    await_name own missed
}

finish_array() {
    note "The array ends"
    end_task 4 3
    end_task 5 0
    end_task 6 0
    await_chat "3 of 6 tasks completed"
    assert_contains "the summary" "--array=2-4%2" "$(tail -n 1 "$WORK/chat.bodies")"
    assert_equal "explain's list" 2-4%2 "$(inside jobherald explain --failed-tasks "$array")"
    wait_until "an empty queue" has_empty_queue
    assert "the new release is healthy" inside jobherald status
    if has_follow; then
        wait_until "follow's summary" inside grep -q "3 of 6 tasks completed" "$own_state/../log"
        wait_until "its empty queue" has_queued 0 --state-dir "$own_state"
    fi
}

go_back() {
    local between last
    note "Going back to $release, by the manual"
    if has_follow; then
        follow --stop
        inside_as researcher env --chdir="$own_state" jobherald restore --state-dir . state.db.format-2
    else
        # As a site has it that came by way of 1.1. The collector of 1.0 does not start with it.
        printf '%s\n' '[Service]' ExecStart= "ExecStart=/usr/bin/jobherald capture $captures --logs cause" |
            put_inside "$drop_ins/capture-logs.conf"
    fi
    inside systemctl stop jobherald
    between=$(submit between 'exit 1')
    wait_until "its capture" inside grep -qs JobState=FAILED "$captures/$between.txt"
    inside jobherald restore "$state/state.db.format-$format" >"$WORK/steps"
    inside sh -e -c "$(sed -n 's/^ *sudo //p' "$WORK/steps")"
    inside dpkg --force-confold --install /tmp/jobherald.deb
    assert_contains "the release" "$release" "$(inside jobherald --version)"
    inside jobherald check
    inside systemctl restart jobherald jobherald-capture
    if has_follow; then start_follow; fi

    await_name ops between
    last=$(submit sweep-last 'exit $((SLURM_ARRAY_TASK_ID == 7))' --array=7-8)
    await_name ops sweep-last
    await_chat "${last}_7"
    # A repeat of the first array's summary would come before this one.
    if [[ $release != 1.0.0 ]]; then await_chat "1 of 2 tasks completed"; fi
    wait_until "an empty queue" has_empty_queue
    assert "the old release is healthy" inside jobherald status
    if has_follow; then await_name own sweep-last; fi
}

assert_all_came_once() {
    local jobs="between new old queued"
    if has_follow; then jobs="between missed new old owed queued"; fi
    assert_equal "the site's alerts" "$jobs sweep-last7 sweep2 sweep3 sweep4" "$(told ops)"
    assert_equal "the first failure in the chat" 1 "$(grep -c "(${array}_2) exited" "$WORK/chat.bodies")"
    assert_equal "the summaries" 1 "$(grep -c "of 6 tasks" "$WORK/chat.bodies")"
    if has_follow; then assert_equal "follow's alerts" "$(told ops)" "$(told own)"; fi
}

remove_release() {
    if has_follow; then follow --stop; fi
    inside dpkg --purge jobherald
    inside /srv/local-slurm stop /srv/slurm
    inside rm -rf "$state" "$captures" "$drop_ins" /etc/jobherald /srv/slurm /srv/ends
    truncate --size=0 "$WORK"/*.bodies
}

sandbox_start
need_commands slurmctld slurmd sbatch munged ip
make_package DEB
put_inside /tmp/new.deb <"$PACKAGE"
for receiver in ops chat own; do start_receiver_inside "$receiver"; done
inside useradd --create-home researcher
inside ip address add 127.0.0.2/8 dev lo
put_inside /srv/local-slurm --mode=755 <"$SOURCE_DIR/tests/system/local-slurm"
inside mkdir -p /etc/slurm
inside ln -sf /srv/slurm/slurm.conf /etc/slurm/slurm.conf

for pair in 1.0.0:1 1.1.0:2; do
    release=${pair%:*} format=${pair#*:}
    install_release
    leave_work_under_way
    upgrade
    if has_follow; then restart_follow; fi
    finish_array
    go_back
    assert_all_came_once
    remove_release
done
