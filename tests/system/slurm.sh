# shellcheck shell=bash
# For the tests that run real jobs. Source it in place of lib.sh.
# shellcheck disable=SC2016,SC2034 # jq's variables are not this shell's; the tests use as_nobody
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# The jobs inherit it, and their owners may not enter root's own folders.
PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin

# In namespaces of its own, the cluster has only loopback, and no process or address outlives it.
if [[ ${1:-} != inside ]]; then
    need_root
    need_namespaces --net --uts --pid --fork --mount-proc
    need_commands slurmctld slurmd sbatch munged ip jq setpriv
    unshare --net --uts --pid --fork --mount-proc --kill-child bash "$0" inside
    exit
fi

cluster() {
    NODES=2 "$SOURCE_DIR/tests/system/local-slurm" "$1" "$WORK/slurm" >/dev/null
}

as_nobody=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

# submit NAME SCRIPT [SBATCH_OPTION...] prints the job's id.
submit() {
    sbatch --parsable --output=/dev/null --job-name="$1" --wrap="$2" --nodelist=node1 "${@:3}"
}

# A script that runs until the file of that name appears.
until_file() {
    echo "until [ -e $WORK/$1 ]; do sleep 0.2; done"
}

# event FILTER JOB_ID applies the filter to that job's last event.
event() {
    received hook --arg id "$2" "[.[].events[] | select(.job_id == \$id)] | last | $1"
}

# Also makes WORK the working directory.
start_cluster() {
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo
    chmod 755 "$WORK"
    cd "$WORK"
    export SLURM_CONF=$WORK/slurm/slurm.conf
    cluster start
}

# has_event JOB_ID EVENT [CLUSTER]
has_event() {
    has_received hook --arg id "$1" --arg event "$2" --arg cluster "${3:-default}" \
        'any(.[].events[]; .job_id == $id and .event == $event and .cluster == $cluster)'
}

# start_daemon EVENTS [MORE_SETTINGS] watches captures/, and posts those events to the receiver hook.
start_daemon() {
    start_receiver hook
    mkdir -p captures
    cat >jobherald.ini <<INI
[daemon]
state_dir = state
[watch main]
directory = captures
[destination hook]
type = webhook
url = $(receiver_url hook)
[route all]
events = $1
to = hook
${2:-}
INI
    start daemon "$JOBHERALD" run -c jobherald.ini
}
