# shellcheck shell=bash
# Debian has no submitit, so scripts/test installs conda-forge's.
SUBMITIT_PYTHON=$SOURCE_DIR/build-submitit/bin/python3
need_commands "$SUBMITIT_PYTHON"

# run_submitit WORK runs week/home/sweep.py. The libraries are plain Python, so a copy in the
# owner's home serves the sandbox's own interpreter.
run_submitit() {
    local libraries

    libraries=$("$SUBMITIT_PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    tar --create --directory="$libraries" submitit cloudpickle typing_extensions.py | as_owner tar --extract
    as_owner python3 sweep.py "$1"
}

row submitit_array wrong required "Two tasks of a submitit array fail"
submitit_array() {
    run_submitit array
    says 'submitit job sweep' '2 of 4 tasks completed' 'Tasks 1,3: Python ValueError'
    never_says '--array'
}

row submitit_limit wrong required "submitit reaches its time limit for the last time"
submitit_limit() {
    run_submitit runs_out
    says '^Subject: .*time limit' timeout_min
    never_says 'exception|--time'
}

row submitit_resumes healthy required "submitit checkpoints, requeues itself and succeeds"
submitit_resumes() {
    run_submitit resumes
    raises requeued 1
    ends_well
}
