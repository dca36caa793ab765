# shellcheck shell=bash
# Work that is healthy, or that ends as its owner meant it to.
# shellcheck disable=SC2016 # the jobs' scripts are not this shell's

# runs_long SCRIPT [SBATCH_OPTION...] is for a job that looks idle, and ends well when it is released.
runs_long() {
    submit "$@"
    outlast_idle
    release
}

# ends_well [COUNT]: so many jobs completed, and their owner heard nothing.
ends_well() {
    raises completed "${1:-1}"
    says_nothing
}

row half_memory healthy required "Array tasks use half their memory"
half_memory() {
    runs_long 'python3 -c "import solve; held = b\"x\" * (95 << 20); solve.solve()"' --array=1-3 --mem=200M
    raises memory_high 0
    ends_well 3
}

row rank_ends_early healthy required "Two nodes, and one rank finishes early"
rank_ends_early() {
    runs_long 'srun bash -c "((SLURM_PROCID == 0)) || python3 solve.py"' --nodes=2
    ends_well
}

row driver healthy required "A driver waits for a queued job that it submitted"
driver() {
    local blocker

    blocker=$(inside sbatch --parsable --licenses=solver --output=/dev/null --wrap='sleep 600')
    submit 'mkfifo result
        sbatch --licenses=solver --wrap="echo 42 >result"
        touch ready
        read -r <result'
    outlast_idle
    inside scancel "$blocker"
    ends_well 2
}

row sbatch_wait healthy required "A driver uses sbatch --wait"
sbatch_wait() {
    runs_long 'sbatch --wait --wrap="python3 solve.py"'
    ends_well 2
}

row helper_killed healthy required "The script starts a helper step, and kills it"
helper_killed() {
    submit 'srun --overlap vmstat 1 >vmstat.txt &
        until [ -s vmstat.txt ]; do sleep 1; done
        kill $!
        wait
        echo done'
    ends_well
}

row helper_left healthy required "The script starts a helper step, and leaves it running"
helper_left() {
    submit 'srun --overlap vmstat 1 >vmstat.txt &
        until [ -s vmstat.txt ]; do sleep 1; done
        echo done'
    ends_well
}

row requeues_itself healthy required "A step requeues its job, which then ends well"
requeues_itself() {
    submit 'srun bash -c "[ -e checkpoint ] || { touch checkpoint; scontrol requeue $SLURM_JOB_ID; sleep 600; }"'
    ends_well
}

row requeues_on_usr1 healthy required "It requeues itself on USR1, and then ends well"
requeues_on_usr1() {
    submit 'trap "touch released; scontrol requeue $SLURM_JOB_ID; sleep 600" USR1
        python3 solve.py &
        wait'
    await_file ready
    as_owner scancel --batch --signal=USR1 "$JOB"
    ends_well
}

# Submits a job that gives up one of its two nodes, and waits until the collector has seen that.
shrink() {
    submit 'python3 solve.py' --nodes=2
    await_capture JobState=RUNNING
    await_file ready
    as_owner scontrol update JobId="$JOB" NumNodes=1
    await_capture 'NumNodes=1 '
}

row resized healthy required "A running job is resized, and ends well"
resized() {
    shrink
    release
    raises requeued 0
    ends_well
}

row resized_cancelled healthy required "A running job is resized, and its owner cancels it"
resized_cancelled() {
    shrink
    give_up
    raises requeued 0
    raises cancelled 1
    says_nothing
}

# The lines' length makes the last 64 KiB start just after a WARNING.
row many_warnings healthy required "Its log has over 64 KiB of warnings about GPU memory"
many_warnings() {
    submit 'for batch in {1000..1999}; do
            echo "WARNING: batch $batch is too large and split in two, after CUDA out of memory"
        done'
    ends_well
}

row own_scancel healthy required "Its owner cancels it"
own_scancel() {
    submit 'python3 solve.py'
    await_file ready
    give_up
    raises cancelled 1
    says_nothing
}

row interactive_exit healthy required "Its owner leaves an interactive shell after a command failed"
interactive_exit() {
    as_owner salloc bash -c 'srun true; false' || true
    raises failed 1
    says_nothing
}

row legs healthy required "A leg of a run reaches its limit, with its successor queued"
legs() {
    submit '[ -e ready ] || python3 train.py well' --time=1
    as_owner sbatch --job-name=work --time=1 --dependency="afterany:$JOB" job.sh
    raises timeout 1
    says_nothing
}

row portal_session healthy required "An Open OnDemand session reaches its limit"
portal_session() {
    local folder=ondemand/data/sys/dashboard/batch_connect/sys/jupyter/output/1f2e

    as_owner mkdir -p "$folder"
    submit 'python3 -m http.server --bind 127.0.0.1 0' --job-name=sys/dashboard/sys/jupyter \
        --chdir="$folder" --output=output.log --cpus-per-task=4 --time=1
    raises timeout 1
    says 'left of its 1m session' 'Save your work'
    never_says 'checkpoint|-c \d|--mem|--time|scancel'
    mails_at_most 1
}

row asks_to_be_notified healthy required "Its script asks for a message at its end"
asks_to_be_notified() {
    submit 'scontrol update JobId="$SLURM_JOB_ID" Comment="run 7, jobherald:notify"'
    says '^Subject: COMPLETED: work'
    mails_at_most 1
}

row caught_exception healthy required "A caught exception is logged, and work goes on"
caught_exception() {
    runs_long 'python3 train.py catches'
    ends_well
}

row one_nan healthy required "One loss is NaN, from loss scaling"
one_nan() {
    runs_long 'python3 train.py one-nan'
    ends_well
}

row buffered_output healthy required "Python buffers all its output"
buffered_output() {
    runs_long 'python3 train.py buffers'
    ends_well
}

row silent_solve healthy required "A long, silent solve"
silent_solve() {
    runs_long 'python3 solve.py'
    ends_well
}

row slow_and_logging healthy required "It uses next to no CPU, and logs its progress"
slow_and_logging() {
    runs_long 'python3 -c "import os, time, pathlib
pathlib.Path(\"ready\").touch()
for item in range(9999):
    print(\"processed item\", item, flush=True)
    time.sleep(3)
    if os.path.exists(\"released\"): break"'
    ends_well
}

row checkpoints_often healthy required "It checkpoints and requeues itself three times"
checkpoints_often() {
    local run

    submit 'echo "Saved a checkpoint"
        ((SLURM_RESTART_COUNT < 3)) || exit 0
        until [ -e "may_requeue_${SLURM_RESTART_COUNT:-0}" ]; do sleep 1; done
        scontrol requeue $SLURM_JOB_ID'
    # Two requeues between two polls would be seen as one.
    for run in 0 1 2; do
        as_owner touch "may_requeue_$run"
        await_events requeued $((run + 1))
    done
    raises requeued 3
    ends_well
}
