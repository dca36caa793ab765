# shellcheck shell=bash
# WEEK_SNAKEMAKE names another snakemake than the one on PATH. The sandbox hides /home and /tmp, so
# it must be installed elsewhere.
SNAKEMAKE=${WEEK_SNAKEMAKE:-snakemake}
need_commands "$SNAKEMAKE"

# Prints the command that runs the rules of week/home/Snakefile on Slurm. Version 8 moved that to a plugin.
snakemake_command() {
    local version executor=--slurm

    version=$(as_owner "$SNAKEMAKE" --version)
    ((${version%%.*} < 8)) ||
        executor='--executor slurm --slurm-no-account --slurm-init-seconds-before-status-checks 5'
    echo "USER=$LOGIN $SNAKEMAKE $executor --jobs 4 --default-resources mem_mb=600 runtime=10"
}

# run_snakemake ARGUMENTS runs it on the login node.
run_snakemake() {
    as_owner bash -c "$(snakemake_command) $1"
}

row snakemake_fails wrong required "Snakemake: one sample fails for good"
snakemake_fails() {
    if run_snakemake '--retries 1 --keep-going -- aligned/S6.txt aligned/S7.txt'; then
        fail "the workflow succeeded"
    fi
    # shellcheck disable=SC2034 # for why_says
    JOB=$(inside squeue --noheader --user="$LOGIN" --states=FAILED --sort=i --format=%i | tail -n 1)
    why_says 'Snakemake rule align'
    why_says KeyError
    raises failed 2
    says '^Subject: FAILED: Snakemake rule align\b.*KeyError' 'own log, align_S7\.log'
    ends_with_subject 'Snakemake run.* failed'
    never_says '[0-9a-f]{8}-[0-9a-f]{4}-|snakejob|\(null\)|exited with non-zero|--(mem|time)='
    mails_at_most 2
}

row snakemake_retries wrong required "Snakemake succeeds after retries"
snakemake_retries() {
    run_snakemake '--retries 1 -- fetched/S1.txt fetched/S2.txt'
    raises failed 2
    raises completed 2
    says '^Subject: FAILED: Snakemake rule fetch\b'
    ends_with_subject 'ALL CLEAR: .*retries have completed'
    mails_at_most 2
}

row snakemake_driver healthy required "A Snakemake driver waits for a queued job"
snakemake_driver() {
    local queued

    submit "$(snakemake_command) -- later.txt" --mem=600M
    wait_until "the rule's job" has_queued_job
    as_owner touch ready
    outlast_idle
    queued=$(queued_job)
    inside scontrol update JobId="$queued" StartTime=now
    ends_well 2
}

queued_job() {
    inside squeue --noheader --user="$LOGIN" --states=PENDING --format='%i %r' | awk '$2 == "BeginTime" { print $1 }'
}

has_queued_job() {
    [[ -n $(queued_job) ]]
}
