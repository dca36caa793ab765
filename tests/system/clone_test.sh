#!/usr/bin/env bash
# The last commit, cloned, built and installed elsewhere, does its job once the clone is gone.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_commands git cmake jq

# Under sudo the checkout is another user's, which git would refuse.
export GIT_CONFIG_GLOBAL=$WORK/gitconfig
git config --global safe.directory '*'
git clone --quiet "file://$SOURCE_DIR" "$WORK/clone"

# As on a machine that has no lowdown.
cmake -S "$WORK/clone" -B "$WORK/clone/build" -DLOWDOWN=OFF >/dev/null
cmake --build "$WORK/clone/build" --parallel "$(nproc)" >/dev/null
cmake --install "$WORK/clone/build" --prefix "$WORK/prefix" >/dev/null
rm -rf "$WORK/clone"

cd "$WORK"
mkdir captures
start_receiver ops
start daemon prefix/bin/jobherald run captures --webhook "$(receiver_url ops)"
wait_until "the daemon" grep -qs 'is ready' daemon.log
cp "$SOURCE_DIR"/tests/captures/site/*.txt captures
wait_until "three alerts" has_received ops '[.[].events[]] | length >= 3'
stop daemon

assert_equal "the exit status" 0 "$STOP_STATUS"
assert_equal "the alerts" "1331858:failed 242645:failed 67830:cancelled" \
    "$(received ops '[.[].events[] | .job_id + ":" + .event] | sort | join(" ")')"
