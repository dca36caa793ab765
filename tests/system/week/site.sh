# shellcheck shell=bash
# The site of the test `week`: Slurm, a mail server and the package, in the sandbox.
# shellcheck disable=SC2016 # jq's variables are not this shell's

WEEK=$SOURCE_DIR/tests/system/week
# All that differs from the packaged defaults, in seconds. IDLE_AFTER must stay above the 32
# seconds that `sbatch --wait` sleeps, and give a busy job a whole CPU second on a loaded machine.
IDLE_AFTER=40
INTERVAL=2
# It must outlast Snakemake's pause between a failure and its retry.
WORKFLOW_QUIET=60

start_slurm() {
    inside ip address add 127.0.0.2/8 dev lo
    inside groupadd members
    put_inside /srv/local-slurm --mode=755 <"$SOURCE_DIR/tests/system/local-slurm"
    inside env ACCOUNTING=yes NODES=8 GATHER_EVERY=5 EXTRA_CONF='
MinJobAge=3600
JobAcctGatherParams=OverMemoryKill
Licenses=solver:1
PartitionName=small MaxNodes=2
PartitionName=closing State=DOWN' /srv/local-slurm start /srv/slurm
    inside mkdir -p /etc/slurm
    inside ln -sf /srv/slurm/slurm.conf /etc/slurm/slurm.conf
    at_exit log_jobs_left
}

log_jobs_left() {
    inside squeue --all >"$WORK/squeue.log"
}

# Postfix's own test server writes each mail to a file in /srv/mail before it accepts it.
start_mail_server() {
    inside install -d -o nobody /srv/mail
    inside systemd-run --quiet smtp-sink -u nobody -d /srv/mail/ 127.0.0.1:25 100
}

start_jobherald() {
    install_inside "$PACKAGE"
    put_inside /etc/jobherald/conf.d/week.ini <<END
[destination owners]
type = email
from = hpc@example.org
email = {user}@example.org
[warnings]
idle_after = ${IDLE_AFTER}s
workflow_quiet = ${WORKFLOW_QUIET}s
hung_after = ${IDLE_AFTER}s
END
    inside sed -i "s/^;interval = .*/interval = ${INTERVAL}s/" /etc/jobherald/capture.ini
    inside systemctl start jobherald-capture jobherald
}

# start_site LOGIN...
start_site() {
    local login

    sandbox_start
    need_commands slurmctld slurmd slurmdbd mariadbd sbatch munged ip jq smtp-sink vmstat make cc
    assert "tqdm is installed" inside python3 -c 'import tqdm'
    make_package DEB
    tar --create --directory="$WEEK" home | inside tar --extract --directory=/srv
    for login; do
        inside useradd --create-home --skel /srv/home --key HOME_MODE=0700 --shell /bin/bash "$login"
    done
    start_slurm
    start_mail_server
    start_jobherald
}

# outside PATH prints the name that a path of the sandbox has here. That is cheaper than `inside`.
outside() {
    echo "/proc/${sandbox_init:?}/root$1"
}

no_job_is_left() {
    local jobs
    jobs=$(inside squeue --all --noheader) && [[ -z $jobs ]]
}

# The daemon must know the end of each job's last run, and that each array has finished.
every_end_is_seen() {
    inside squeue --all --noheader --states=all --Format=JobID,ArrayJobID,ArrayTaskID,RestartCnt |
        awk '{ if ($3 == "N/A") print "job", $1, "run", $4; else print "array", $2 }' |
        sort -u >"$WORK/ends" || return
    inside jobherald history --json --events failures,completed,array_finished |
        jq --raw-output 'if .event == "array_finished" then "array \(.array_job_id)"
                         else "job \(.job_id) run \(.restarts)" end' |
        sort -u | comm -23 "$WORK/ends" - >"$WORK/unseen-ends.log" || return
    [[ ! -s $WORK/unseen-ends.log ]]
}

nothing_is_owed() {
    inside jobherald queue --json >"$WORK/owed.log" && [[ ! -s $WORK/owed.log ]]
}
