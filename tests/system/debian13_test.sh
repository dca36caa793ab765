#!/usr/bin/env bash
# The tests that run real jobs, again on Debian 13 with Slurm 24.11.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

need_root
need_namespaces --mount
need_commands mmdebstrap
cd "$SOURCE_DIR/tests/system"
assert_contains "its Slurm" " 24.11." "$(./debian13 slurmd -V)"
./debian13 bash "$PWD/run" "$BUILD_DIR" "$PWD"/{scrontab.sh,slurm_test.sh,meanings_test.sh,causes_test.sh,work_test.sh,follow_test.sh}
