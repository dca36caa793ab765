#!/usr/bin/env bash
# On a real Slurm with accounting: which waits are news, and which are part of the work.
# shellcheck disable=SC2016 # jq's variables are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"
need_commands slurmdbd mariadbd

# job LOGIN SCRIPT [SBATCH_OPTION...] prints the job's id.
job() {
    setpriv --reuid="$1" --regid="$(id -g "$1")" --init-groups \
        sbatch --parsable --output=/dev/null --mem=100M --wrap="$2" "${@:3}"
}

has_reason() {
    [[ $(squeue --noheader --jobs="$1" --format=%r) == "$2" ]]
}

# assert_quiet WHAT JOB_ID
assert_quiet() {
    assert_equal "events of $1" null "$(event .event "$2")"
}

warns_of_accounting() {
    [[ $("$JOBHERALD" status -c jobherald.ini) == *"accounting is down"* ]]
}

# It has been running for twice as long as idle_after, by its own capture.
has_run_long() {
    grep -qE 'RunTime=00:(00:[2-5]|0[1-9]|[1-5])' "captures/$1.txt"
}

export ACCOUNTING=yes EXTRA_CONF='AccountingStorageEnforce=limits
PartitionName=staff Nodes=node1
RebootProgram=/bin/true
ResumeTimeout=10'
start_cluster
sacctmgr --immediate add account lab
sacctmgr --immediate add user games,man,lp,mail account=lab
sacctmgr --immediate modify qos normal set MaxTRESPerUser=cpu=4
wait_until "the users" sh -c 'scontrol show assoc_mgr flags=assoc | grep -q UserName=mail'
start_daemon idle,stuck,nodes $'[warnings]\nidle_after = 10s'
start collector "$JOBHERALD" capture captures --interval 500ms

driver=$(job games "sbatch --hold --output=/dev/null --wrap=true; sleep 600")
first=$(job man 'sleep 600' --hold)
second=$(job man 'sleep 600' --hold)
scontrol release "$first" "$second"
too_large=$(job lp true --cpus-per-task=8)
ahead=$(job mail "$(until_file go)" --cpus-per-task=4)
behind=$(job mail true --cpus-per-task=8)
barred=$(job lp true --partition=staff --dependency="afterany:$ahead")
scontrol update PartitionName=staff AllowGroups=root

note "Two deadlocks of one owner, and a job over its owner's limit"
wait_until "the first deadlock" has_event "$first" idle
wait_until "the second deadlock" has_event "$second" idle
wait_until "the job over the limit" has_event "$too_large" stuck
assert_equal "its reason" QOSMaxCpuPerUserLimit "$(event .reason "$too_large")"

note "A driver, and a job behind another of its owner's"
wait_until "the wait on the limit" has_reason "$behind" QOSMaxCpuPerUserLimit
wait_until "the driver's long wait" has_run_long "$driver"
wait_until "the long run of the job ahead" has_run_long "$ahead"
assert_quiet "the driver" "$driver"
assert_quiet "the job behind" "$behind"

note "Once nothing is left to wait for"
scancel --user=games --state=PENDING
touch go
wait_until "the driver that has hung" has_event "$driver" idle
wait_until "the job that was behind" has_event "$behind" stuck
wait_until "the barred job" has_event "$barred" stuck

note "A node that does not return from its reboot"
scancel --user=games
scancel --user=man
scontrol reboot ASAP node2
wait_until "its loss" has_received hook 'any(.[].events[]; .event == "node_down")'
assert_equal "its events" "node_down Reboot ASAP : reboot issued : reboot timed out" \
    "$(received hook '[.[].events[] | select(.subject) | "\(.event) \(.reason)"] | join(",")')"

note "Accounting goes down"
warns_of_accounting && fail "status warns of accounting that works"
cluster accounting-down
job man false
wait_until "the warning" warns_of_accounting
cluster stop
