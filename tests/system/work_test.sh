#!/usr/bin/env bash
# On a real Slurm: a sweep, a chain and a node's failure are each one piece of work in a channel.
# shellcheck disable=SC2016 # jq's variables and the jobs' scripts are not this shell's
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/slurm.sh"

# Prints what the channel has been told since it last settled, a message a line.
posts() {
    received chat '.[] | [.blocks | .. | .text? | strings] | join(" | ") | gsub("\n"; " | ")'
}

has_post() {
    posts | grep -qF -- "$1"
}

# Waits for a job's failure that is held for as long as any event, so that all before it has come.
settle() {
    local parent marker
    parent=$(submit settled true)
    marker=$(submit marker true --dependency="afternotok:$parent" --kill-on-invalid-dep=yes)
    wait_until "the marker" has_post "marker ($marker)"
    posts | grep -vF "marker ($marker)" >told || true
    cat told
    : >chat.bodies
}

EXTRA_CONF=ReturnToService=0 start_cluster
start_receiver chat
start_daemon nodes,array_finished "[destination chat]
type = slack
url = $(receiver_url chat)
[route chat]
to = chat
events = failures, stuck, completed_with_errors
burst = 100"
start collector "$JOBHERALD" capture captures --interval 1s --logs cause

note "A sweep"
cat >sweep.sh <<'SCRIPT'
#!/bin/bash
echo "$SLURM_ARRAY_TASK_ID" >>ran
case $SLURM_ARRAY_TASK_ID in
3 | 11 | 18) echo 'RuntimeError: CUDA out of memory.'; exit 1 ;;
7 | 2? | 3? | 4[0-2]) exit 1 ;;
esac
SCRIPT
sweep=$(sbatch --parsable --job-name=sweep --array=0-199%24 sweep.sh)
wait_until "its summary" has_post FINISHED
settle
assert_equal "its messages" 2 "$(wc -l <told)"
assert_contains "its title" "FINISHED: sweep ($sweep): 173 of 200 tasks completed, 27 failed" "$(<told)"
assert_contains "a cause" "Tasks 3,11,18: GPU out of memory." "$(<told)"
list=$(grep -o -- '--array=[0-9,%-]*' told)
assert_equal "its list" --array=3,7,11,18,20-42%24 "$list"
assert_equal "explain's list" "${list#*=}" "$("$JOBHERALD" explain -c jobherald.ini --failed-tasks "$sweep")"
assert_contains "explain" "into the message" "$("$JOBHERALD" explain -c jobherald.ini "${sweep}_42")"
rm ran
sbatch --quiet --wait "$list" sweep.sh || true
assert_equal "the tasks that ran again" "3 7 11 18 $(echo {20..42})" "$(sort -n ran | xargs)"
wait_until "their summary" has_post "0 of 27 tasks"
settle

note "An array with steps, and two jobs with one log, all between two rounds"
stop collector
array=$(submit stepped 'exit 1' --array=1-10:3)
clean=$(submit clean 'sleep 1' --output=shared.log)
broken=$(submit broken 'echo "KeyError: 1"; exit 1' --output=shared.log --dependency="afterok:$clean")
none_is_left() { [[ -z $(squeue --noheader --jobs="$array,$broken") ]]; }
wait_until "their ends" none_is_left
start collector "$JOBHERALD" capture captures --interval 1s --logs cause
wait_until "its summary" has_post "FINISHED: stepped ($array): 0 of 4 tasks completed"
settle
assert_contains "the later job" "broken ($broken) stopped with a Python KeyError" "$(<told)"
assert_equal "causes of the earlier job" 0 "$(grep -c ^Cause= "captures/$clean.txt" || true)"

note "A cancelled array"
array=$(submit many "$(until_file never)" --array=1-50%3)
three_run() { [[ $(grep -l "ArrayJobId=$array " captures/*.txt | xargs grep -l JobState=RUNNING | wc -l) == 3 ]]; }
wait_until "three tasks" three_run
scancel "$array"
wait_until "its summary" has_post FINISHED
settle
assert_equal "its messages" 1 "$(wc -l <told)"
assert_contains "its count" "0 of 50 tasks completed, 50 cancelled, 47 of those while waiting" "$(<told)"

note "An array whose tasks all crash, and whose script ends in echo"
array=$(submit crashes '/usr/bin/python3 -c "raise ValueError(1)"; echo Done' --array=1-5 --output=crash-%a.log)
wait_until "its summary" has_post FINISHED
settle
assert_equal "its messages" 2 "$(wc -l <told)"
assert_contains "the first error" "COMPLETED WITH ERRORS: crashes (${array}_" "$(head -1 told)"
assert_contains "its count" "0 of 5 tasks completed, 5 exited with 0 after an error" "$(<told)"
assert_equal "its list" --array=1-5 "$(grep -o -- '--array=[0-9,%-]*' told)"

note "Tasks that are cancelled while others wait"
array=$(submit trimmed "$(until_file trimmed); [ \$SLURM_ARRAY_TASK_ID != 2 ]" --array=1-10%1)
wait_until "its range" grep -qs ArrayTaskId=2-10 "captures/$array.txt"
scancel "${array}_[4-10]"
touch trimmed
wait_until "its summary" has_post FINISHED
settle
assert_contains "its count" "2 of 10 tasks completed, 1 failed, 7 not seen" "$(<told)"
assert_equal "its list" --array=2,4-10%1 "$(grep -o -- '--array=[0-9,%-]*' told)"
assert_equal "explain's list" 2,4-10%1 "$("$JOBHERALD" explain -c jobherald.ini --failed-tasks "$array")"
list=$("$JOBHERALD" explain -c jobherald.ini --failed-tasks "$clean") && fail "a plain job has tasks"
sbatch --array="$list" sweep.sh && fail "sbatch took --array=$list"

for kill in no yes; do
    note "A chain, with --kill-on-invalid-dep=$kill"
    ids=("$(submit align "$(until_file "chain-$kill"); exit 1")")
    for name in sort call annotate multiqc; do
        ids+=("$(submit "$name" true --dependency="afterok:${ids[-1]}" --kill-on-invalid-dep="$kill")")
    done
    wait_until "the chain's captures" test -e "captures/${ids[-1]}.txt"
    touch "chain-$kill"
    wait_until "its failure" has_post "align (${ids[0]})"
    if [[ $kill == no ]]; then
        assert "what it blocks" has_post "Blocks 4 waiting jobs: sort, call, annotate, multiqc. scancel ${ids[*]:1}"
        scancel "${ids[@]:1}"
    fi
    wait_until "the last one's end" grep -qs JobState=CANCELLED "captures/${ids[-1]}.txt"
    settle
    assert_equal "its messages" 1 "$(wc -l <told)"
    assert_contains "its jobs" "4 waiting jobs: sort" "$(<told)"
    for id in "${ids[@]:1}"; do
        assert "job $id is named" grep -qw "$id" told
    done
    assert_contains "explain" "align (${ids[0]})" "$("$JOBHERALD" explain -c jobherald.ini "${ids[-1]}" | xargs -0 | tr -s ' \n' ' ')"
done

note "A node goes down under ten jobs"
ids=()
for login in games man nobody daemon bin; do
    for requeue in --requeue --no-requeue; do
        ids+=("$(setpriv --reuid="$login" sbatch --parsable --output=/dev/null --nodelist=node2 "$requeue" --wrap='sleep 600')")
    done
done
for id in "${ids[@]}"; do
    wait_until "job $id to run" grep -qs JobState=RUNNING "captures/$id.txt"
done
scontrol update NodeName=node2 State=DOWN Reason='bad DIMM | ticket 7'
wait_until "the node's failure" has_post "NODE FAILURE"
settle
assert_equal "its messages" 1 "$(wc -l <told)"
assert_contains "its title" "5 jobs killed and 5 requeued on node2" "$(<told)"
scontrol update NodeName=node2 State=RESUME
wait_until "its return" has_received hook 'any(.[].events[]; .event == "node_back")'
assert_equal "its events" "node_down node2 bad DIMM | ticket 7,node_back node2 null" \
    "$(received hook '[.[].events[] | select(.subject) | "\(.event) \(.subject) \(.reason)"] | join(",")')"
cluster stop
