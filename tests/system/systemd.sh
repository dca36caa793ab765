# shellcheck shell=bash
# A real systemd in namespaces of its own, for installing the package without touching this
# machine. Source it after lib.sh.

sandbox_init=
sandbox_cgroup=

sandbox_start() {
    local cgroups
    need_root
    need_namespaces --pid --fork --mount --cgroup --net --ipc --uts
    need_commands nsenter pgrep setpriv systemctl
    cgroups=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) ||
        skip "needs cgroup2"
    sandbox_cgroup=$cgroups$(sed -n 's/^0:://p' /proc/self/cgroup)/jobherald-sandbox.$$
    mkdir "$sandbox_cgroup" || skip "needs the right to make a cgroup"
    at_exit sandbox_stop

    mkdir "$WORK/sandbox"
    start sandbox in_cgroup "$sandbox_cgroup" \
        unshare --pid --fork --kill-child --mount --cgroup --net --ipc --uts \
        bash "$SOURCE_DIR/tests/system/systemd-sandbox" "$WORK/sandbox"
    wait_until "systemd to boot" sandbox_is_up

    # Container images forbid packages to touch services, and indexing man pages is slow.
    inside rm -f /usr/sbin/policy-rc.d /var/lib/man-db/auto-update
    # This machine may have its own jobherald.
    inside dpkg --purge jobherald >/dev/null 2>&1
    inside rm -rf /etc/jobherald /var/lib/jobherald{,-captures} /usr/local/bin/jobherald
}

# in_cgroup CGROUP COMMAND... replaces the calling shell.
in_cgroup() {
    echo "$BASHPID" >"$1/cgroup.procs"
    exec "${@:2}"
}

sandbox_is_up() {
    is_running sandbox || fail "the sandbox did not boot"
    sandbox_init=$(pgrep --parent "${PIDS[sandbox]}") &&
        [[ -d $sandbox_cgroup/init.scope ]] &&
        inside systemctl --quiet is-active systemd-journald 2>/dev/null
}

sandbox_stop() {
    [[ -z $sandbox_init ]] || inside journalctl --no-pager --output=cat >"$WORK/journal.log"
    stop sandbox KILL
    wait_until "the sandbox to end" grep -q 'populated 0' "$sandbox_cgroup/cgroup.events"
    find "$sandbox_cgroup" -depth -type d -delete
}

# inside COMMAND... runs it in the sandbox, as root.
inside() (
    in_cgroup "$sandbox_cgroup/init.scope" nsenter --target "${sandbox_init:?}" --all \
        env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 "$@"
)

# inside_as LOGIN COMMAND...
inside_as() {
    inside setpriv --reuid "$1" --regid "$1" --init-groups \
        env HOME="/home/$1" XDG_RUNTIME_DIR="/run/user/$1" "${@:2}"
}

# put_inside PATH [INSTALL_OPTION...] makes a file, and its folders, from standard input.
put_inside() {
    inside install -D --mode=644 "${@:2}" /proc/self/fd/0 "$1.tmp"
    inside mv "$1.tmp" "$1"
}

# fail_inside FOLDER JOB_ID is write_failure for a folder in the sandbox.
fail_inside() {
    write_failure "$WORK" "$2"
    put_inside "$1/$2.txt" <"$WORK/$2.txt"
}

# As start_receiver, but on the sandbox's loopback. Its files stay outside.
start_receiver_inside() {
    receiver_answers "$1" 200
    touch "$WORK/$1.bodies" "$WORK/$1.refused"
    start "$1" nsenter --target "${sandbox_init:?}" --net \
        "$BUILD_DIR/tests/system_receiver" "$WORK/$1".{port,status,bodies,refused}
    wait_until "the receiver $1" test -s "$WORK/$1.port"
}

# await_job RECEIVER JOB_ID
await_job() {
    wait_until "job $2 at $1" has_received "$1" "any(.[].events[]; .job_id == \"$2\")"
}

# install_inside DEB_FILE
install_inside() {
    put_inside /tmp/jobherald.deb <"$1"
    inside dpkg --install /tmp/jobherald.deb
}
