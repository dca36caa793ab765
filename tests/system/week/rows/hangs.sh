# shellcheck shell=bash
# Jobs that go wrong and keep running.

row deadlock wrong required "A deadlock"
deadlock() {
    submit 'python3 deadlock.py'
    outlast_idle
    give_up
    says '^Subject: IDLE' "scancel $JOB\b"
}

row deadlock_heartbeat wrong unmet "A deadlock beside a thread that writes a few bytes"
deadlock_heartbeat() {
    submit 'python3 deadlock.py --heartbeat'
    outlast_idle
    give_up
    says '^Subject: IDLE' "scancel $JOB\b"
}

row ranks_wait wrong unmet "One rank of three dies, and the others wait"
ranks_wait() {
    submit 'srun python3 ranks.py wait' --ntasks=3 --nodes=1
    outlast_idle
    give_up
    says 'GPU memory' 'holds 3 CPUs' "scancel $JOB\b"
}

row ranks_spin wrong unmet "One rank of three dies, and the others spin"
ranks_spin() {
    submit 'srun python3 ranks.py spin' --ntasks=3 --nodes=1
    outlast_idle
    give_up
    says 'GPU memory' 'holds 3 CPUs' "scancel $JOB\b"
}

row error_stays_alive wrong unmet "A fatal error is printed, and the process stays alive"
error_stays_alive() {
    submit 'python3 linger.py'
    outlast_idle
    give_up
    says 'GPU memory' "scancel $JOB\b"
}

row error_then_limit wrong required "A fatal error is followed by the time limit"
error_then_limit() {
    submit 'python3 linger.py' --time=1
    ends_with_subject 'GPU memory'
    never_says '--time'
}

row diverges wrong unmet "The loss turns to NaN, and training goes on"
diverges() {
    submit 'python3 train.py diverges'
    outlast_idle
    give_up
    says '(?i)^Subject: .*(\bNaN\b|diverged)'
}

# It needs under 7 minutes. Twice its limit would be 2.
row too_slow wrong unmet "Its progress bar shows 15% at the time limit"
too_slow() {
    submit 'python3 slow.py' --time=1
    says '--time=(0?0:)?(0?[7-9]|[1-5]\d)\b'
}
