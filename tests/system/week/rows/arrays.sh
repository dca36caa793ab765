# shellcheck shell=bash
# Arrays that go wrong.
# shellcheck disable=SC2016 # the jobs' scripts are not this shell's

row three_errors wrong required "An array has three different errors"
three_errors() {
    submit 'case $SLURM_ARRAY_TASK_ID in
        2 | 3) python3 -c "import einops_9" ;;
        5) samtools9 view ;;
        7 | 8) python3 fit.py ;;
        esac' --array=1-8
    says '2-3.*einops_9|einops_9.*2-3' '\b5\b.*samtools9|samtools9.*\b5\b' '7-8.*fit\.py|fit\.py.*7-8'
    mails_at_most 2
}

row crashes_exit_0 wrong required "An array's tasks all crash, and its script ends in echo"
crashes_exit_0() {
    submit 'python3 -c "{}[1]"; echo done' --array=1-12%4
    says KeyError '--array=1-12%4'
    never_says '12 of 12 tasks completed(?! with)'
    mails_at_most 2
}

row rest_cancelled wrong required "A task fails, and the owner cancels tasks that wait"
rest_cancelled() {
    submit 'python3 solve.py; ((SLURM_ARRAY_TASK_ID != 2))' --array=1-10%1
    # Slurm keeps no record of those tasks, so the daemon must first have seen them wait.
    await_events started 1
    as_owner scancel "${JOB}_[4-10]"
    release
    says '--array=2,4-10%1'
}

row doomed wrong required "The first five of 200 tasks fail alike, and the rest wait"
doomed() {
    submit '((SLURM_ARRAY_TASK_ID <= 5)) || sleep 10; python3 fit.py' --array=1-200%1
    await_mail doomed
    give_up
    says '^Subject: DOOMED.* looks doomed' 'fit\.py' "^scancel $JOB\$"
    ends_with_subject '0 of 200 tasks completed, \d+ failed, \d+ cancelled'
    mails_at_most 3
}

row five_bad_inputs wrong required "One task completes, five fail alike, and the rest wait"
five_bad_inputs() {
    submit 'case $SLURM_ARRAY_TASK_ID in
        [2-6]) python3 fit.py ;;
        7) sleep 15 ;;
        esac' --array=1-14%1
    never_says 'doomed|scancel'
    ends_with_subject '9 of 14 tasks completed, 5 failed'
    mails_at_most 2
}
