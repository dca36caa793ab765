#!/usr/bin/env bash
# On a real Slurm with accounting: a shared output folder goes, and that is one incident.
# shellcheck disable=SC2016 # jq's variables are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"
need_commands slurmdbd mariadbd /usr/bin/python3

owners=(games man lp)

# job LOGIN NODE SCRIPT [SBATCH_OPTION...] prints the job's id.
job() {
    setpriv --reuid="$1" --regid="$(id -g "$1")" --init-groups \
        sbatch --parsable --chdir="$WORK/home" --mem=100M --nodelist="$2" --wrap="$3" "${@:4}"
}

# on_node NODE SCRIPT [SBATCH_OPTION...] runs it for each owner, waits until all have failed, and
# sets `ids`.
on_node() {
    local owner id
    ids=()
    for owner in "${owners[@]}"; do
        ids+=("$(job "$owner" "$@")")
    done
    for id in "${ids[@]}"; do
        wait_until "job $id to fail" has_event "$id" failed
    done
}

# of_kind EVENT FILTER applies the filter to the list of those events.
of_kind() {
    received hook --arg event "$1" "[.[].events[] | select(.event == \$event)] | $2"
}

export ACCOUNTING=yes
start_cluster
install -d -m 1777 home
# Newer releases of Slurm make a missing output folder, but cannot where its owner may not write.
output=--output=$WORK/project/logs/%j.out
start_daemon failures,warnings
start collector "$JOBHERALD" capture captures --interval 500ms --logs facts

note "The node that Slurm fills first"
on_node node1 true "$output"
wait_until "its blame" has_received hook 'any(.[].events[]; .event == "node_suspect")'
assert_equal "incidents on one node" 0 "$(of_kind incident length)"

note "The next node"
on_node node2 true "$output"
wait_until "the incident" has_received hook 'any(.[].events[]; .event == "incident")'
assert_equal "the incident" "launch_failed main node[1-2] 3 node1" "$(of_kind incident \
    '.[0] | "\(.cause) \(.partition) \(.nodes) \(.incident.owners) \(.incident.cleared_nodes)"')"

note "The same outage in a log, beside an owner's own mistake"
on_node node2 "/usr/bin/python3 -c 'raise OSError(116, \"Stale file handle\")'"
assert_equal "an owner's alert" "filesystem_fault true" "$(event '"\(.cause) \(.in_incident)"' "${ids[0]}")"
on_node node1 "/usr/bin/python3 -c '1/0'"
assert_equal "an owner's own mistake" null "$(event .in_incident "${ids[0]}")"

assert_equal "incidents" 1 "$(of_kind incident length)"
assert_equal "suspect nodes" node1 "$(of_kind node_suspect 'map(.subject) | join(" ")')"
assert_contains "history" "withdrawn" "$("$JOBHERALD" history -c jobherald.ini --events node_suspect)"
assert_equal "the incident in replay" "$(of_kind incident '.[0].id')" \
    "$("$JOBHERALD" replay --json --events incident captures | jq -r .id)"
report "$(of_kind incident '.[0].summary')"
cluster stop
