# shellcheck shell=bash
# Single jobs that end badly, or never start.
# shellcheck disable=SC2016 # the jobs' scripts are not this shell's

row pool_worker wrong required "Python raises in a pool worker, under tqdm"
pool_worker() {
    submit 'python3 fit.py'
    says ValueError 'fit\.py.*\b8\b'
}

row pool_then_echo wrong required "The same, followed by echo"
pool_then_echo() {
    submit 'python3 fit.py; echo done'
    says '^Subject: .*ERRORS.*ValueError' 'fit\.py.*\b8\b'
}

row missing_module wrong required "A Python module is missing"
missing_module() {
    submit 'python3 -c "import einops_9"'
    says einops_9
}

row missing_command wrong required "A command is missing"
missing_command() {
    submit 'samtools9 view reads.bam'
    says samtools9
}

row missing_library wrong required "A shared library is missing"
missing_library() {
    submit 'echo "int main(void) { return 0; }" >main.c
        cc -shared -o libmesh.so main.c
        cc -o main main.c -L. -Wl,--no-as-needed -lmesh
        ./main'
    says 'libmesh\.so'
}

row missing_input wrong required "An input file is missing"
missing_input() {
    submit 'python3 -c "open(\"data/cohort.csv\")"'
    says 'cohort\.csv'
}

row missing_header wrong required "make fails on a header"
missing_header() {
    submit 'echo "#include <mesh9.h>" >main.c; make main'
    says 'mesh9\.h'
}

row linker wrong required "The linker fails on a library"
linker() {
    submit 'echo "int main(void) { return 0; }" >main.c; make main LDLIBS=-lmesh9'
    says mesh9
}

row exit_with_words wrong required "sys.exit() writes the log's only line, which why quotes"
exit_with_words() {
    submit 'python3 -c "import sys; sys.exit(\"The sample sheet has no controls\")"'
    says '^Subject: FAILED'
    why_says 'has no controls'
}

row harmless_tmpdir wrong required "TMPDIR is not writeable, and later the job exits with 1"
harmless_tmpdir() {
    submit 'exit 1' --export=ALL,TMPDIR=/usr
    says '^Subject: FAILED.*code 1\b'
    never_says 'TMPDIR|permission|writ'
}

row step_139 wrong required "A step exits with 139"
step_139() {
    submit 'srun bash -c "exit 139"; echo done'
    says '^Subject: .*(\b139\b|SIGSEGV|segmentation)'
    never_says 'code 11\b(?! or 139)'
}

row out_of_memory wrong required "It runs out of memory"
out_of_memory() {
    submit 'python3 -c "import time; held = b\"x\" * (200 << 20); time.sleep(600)"' --mem=100M
    says '^Subject: .*out of memory' '--mem'
}

row no_log_folder wrong required "The log's folder does not exist"
no_log_folder() {
    submit true --output=logs/out.txt
    says '^Subject: FAILED.*(launch|start)' 'logs/out\.txt'
}

row cancelled_by_root wrong required "root cancels it"
cancelled_by_root() {
    submit 'python3 solve.py'
    await_file ready
    inside scancel "$JOB"
    says '^Subject: CANCELLED.*root'
}

row too_many_nodes wrong required "It asks for more nodes than its partition allows"
too_many_nodes() {
    submit true --partition=small --nodes=3
    await_reason PartitionNodeLimit
    give_up
    says '^Subject: STUCK' 'NodeLimit|(more|many) nodes'
}

row outside_groups wrong required "Its owner is outside the partition's AllowGroups"
outside_groups() {
    # sbatch would refuse the job, so the partition is restricted while the job waits for it to come up.
    submit true --partition=closing
    inside scontrol update PartitionName=closing AllowGroups=members State=UP
    await_reason 'PartitionConfig|group_permitted'
    give_up
    says '^Subject: STUCK' '(?i)group'
}

row crash_loop wrong required "It crashes and requeues itself, again and again"
crash_loop() {
    submit 'python3 fit.py || scontrol requeue "$SLURM_JOB_ID"'
    await_events requeued 4
    give_up
    says '^Subject: RESTART LOOP.*ValueError' "^scancel $JOB$"
    mails_at_most 1
}
