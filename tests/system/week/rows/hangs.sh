# shellcheck shell=bash
# Jobs that go wrong and keep running.

row deadlock wrong required "A deadlock"
deadlock() {
    submit 'python3 deadlock.py'
    outlast_idle
    give_up
    says '^Subject: IDLE' "scancel $JOB\b"
}

row deadlock_heartbeat wrong required "A deadlock beside a thread that writes a few bytes"
deadlock_heartbeat() {
    submit 'python3 deadlock.py --heartbeat'
    outlast_idle
    give_up
    says '^Subject: IDLE' "scancel $JOB\b"
}

row ranks_wait wrong required "One rank of three dies, and the others wait"
ranks_wait() {
    submit 'srun python3 ranks.py wait' --ntasks=3 --nodes=1
    outlast_idle
    give_up
    says '^Subject: HUNG.*GPU memory' 'holds 3 CPUs' "^scancel $JOB$"
    mails_at_most 1
}

row ranks_spin wrong required "One rank of three dies, and the others spin"
ranks_spin() {
    submit 'srun python3 ranks.py spin' --ntasks=3 --nodes=1
    outlast_idle
    give_up
    says '^Subject: HUNG.*GPU memory' 'holds 3 CPUs' "^scancel $JOB$"
    mails_at_most 1
}

row error_stays_alive wrong required "A fatal error is printed, and the process stays alive"
error_stays_alive() {
    submit 'python3 linger.py'
    outlast_idle
    give_up
    says '^Subject: HUNG.*GPU memory' "^scancel $JOB$"
    mails_at_most 1
}

row hung_then_cancelled wrong required "An admin cancels a job that has hung"
hung_then_cancelled() {
    submit 'python3 linger.py'
    await_events hung 1
    inside scancel "$JOB"
    ends_with_subject 'GPU memory, and then hung'
    says 'It held 1 CPU.* after the error'
}

row error_then_silence wrong required "A script goes on after an error, to a silent program"
error_then_silence() {
    submit 'srun python3 fit.py; python3 solve.py'
    outlast_idle
    give_up
    says '^Subject: HUNG.*ValueError' 'may have survived'
    never_says scancel
}

row error_then_limit wrong required "A fatal error is followed by the time limit"
error_then_limit() {
    submit 'python3 linger.py' --time=1
    ends_with_subject 'GPU memory'
    never_says '--time'
}

row diverges wrong required "The loss turns to NaN, and training goes on"
diverges() {
    submit 'python3 train.py diverges'
    await_events diverged 1
    give_up
    says '(?i)^Subject: .*(\bNaN\b|diverged)'
}

row diverges_exit_0 wrong required "The loss turns to NaN, and the job exits with 0"
diverges_exit_0() {
    submit 'python3 -c "for step in range(40): print(\"step\", step, \"loss\", 0.5 if step < 4 else 1e999 * 0)"'
    says '^Subject: COMPLETED WITH ERRORS.*NaN'
}

# It needs under 7 minutes. Twice its limit would be 2.
row too_slow wrong required "Its progress bar shows 15% at the time limit"
too_slow() {
    submit 'python3 slow.py' --time=1
    says '--time=(0?0:)?(0?[7-9]|[1-5]\d)\b'
}

# The first leg ends a little before its limit, so that the row takes no longer than the others.
row last_leg wrong required "The last leg of a run reaches its limit"
last_leg() {
    local first

    submit 'exec python3 train.py well' --time=1 --signal=B:USR1@50
    first=$JOB
    JOB=$(as_owner sbatch --parsable --job-name=work --time=1 --dependency="afterany:$first" job.sh)
    raises failures 2
    says "^Subject: TIMEOUT: work \($JOB\) hit its time limit"
    never_says 'Second failure'
    mails_at_most 1
}

row leg_with_error wrong required "A leg crashes and hangs until its limit, with its successor queued"
leg_with_error() {
    submit '[ -e crashed ] || { touch crashed; python3 fit.py; sleep 600; }' --time=1
    as_owner sbatch --job-name=work --time=1 --dependency="afterany:$JOB" job.sh
    says '^Subject: TIMEOUT: .*ValueError'
    never_says 'as planned|--time'
}
