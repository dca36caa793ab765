#!/usr/bin/env bash
# A researcher's week: real programs on a real Slurm with accounting, under the packaged units and
# defaults. Each row is a piece of work with an owner of its own, and is judged by that owner's mail.
#
#   week/rows/      the rows; week/row.sh says how to write one
#   week/large/     rows that need a large download, which run if WEEK_LARGE is set
#   week/home/      the programs that are in each owner's home
#
# WEEK_ROWS='NAME...' runs only those. Every mail is left in BUILD_DIR/week.txt.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"
# shellcheck source=tests/system/week/site.sh
source "$SOURCE_DIR/tests/system/week/site.sh"
# shellcheck source=tests/system/week/row.sh
source "$SOURCE_DIR/tests/system/week/row.sh"
# shellcheck source=tests/system/week/judge.sh
source "$SOURCE_DIR/tests/system/week/judge.sh"

files=("$WEEK"/rows/*.sh)
[[ -z ${WEEK_LARGE:-} ]] || files+=("$WEEK"/large/*.sh)
for file in "${files[@]}"; do
    # shellcheck source=/dev/null
    source "$file"
done
((${#ROWS[@]} > 0)) || fail "there is no such row: ${WEEK_ROWS:-}"

note "The site"
start_site "${OWNER[@]}"

note "The work"
run_rows
wait_until "every job to end" no_job_is_left
wait_until "the daemon to see every end" every_end_is_seen
wait_until "the daemon to send all that it owes" nothing_is_owed

note "The mail"
judge_rows
