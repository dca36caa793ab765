#!/usr/bin/env bash
# The package of release 1.0, with alerts in its queue, is upgraded under a real systemd.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
# shellcheck source=tests/system/systemd.sh
source "$SOURCE_DIR/tests/system/systemd.sh"

release_commit=b20c591
captures=/var/lib/jobherald-captures

has_queued() {
    (($(inside jobherald queue --json | wc -l) == $1))
}

sandbox_start
mkdir "$WORK/release"
# Under sudo the checkout is another user's, which git would refuse.
export GIT_CONFIG_GLOBAL=$WORK/gitconfig
git config --global safe.directory '*'
git -C "$SOURCE_DIR" archive "$release_commit" | tar --extract --directory "$WORK/release"
SOURCE_DIR=$WORK/release BUILD_DIR=$WORK/release make_package DEB
install_inside "$PACKAGE"
rm -r "$WORK/packages"
assert_contains "the release" 1.0.0 "$(inside jobherald --version)"

start_receiver_inside ops
printf '%s\n' "[watch main]" "directory = $captures" "[destination ops]" "type = webhook" \
    "url = $(receiver_url ops)" | put_inside /etc/jobherald/jobherald.ini --owner=jobherald --mode=600
inside mkdir -p "$captures"
inside systemctl enable --now jobherald
fail_inside "$captures" 101
await_job ops 101
wait_until "an empty queue" has_queued 0
receiver_answers ops 503
fail_inside "$captures" 102
fail_inside "$captures" 103
wait_until "two in the queue" has_queued 2
queued_ids=$(inside jobherald queue --json | jq --slurp --compact-output 'map(.id) | sort')

note "The upgrade"
make_package DEB
put_inside /tmp/new.deb <"$PACKAGE"
inside dpkg --force-confold --install /tmp/new.deb
wait_until "the copy of the old state" inside test -s /var/lib/jobherald/state.db.format-1
wait_until "the new daemon" inside systemctl --quiet is-active jobherald
assert "the queue" has_queued 2
receiver_answers ops 200
inside systemctl reload jobherald
fail_inside "$captures" 104
wait_until "all four" has_received ops '[.[].events[]] | length >= 4'
wait_until "an empty queue" has_queued 0
assert_equal "what was told" "101 102 103 104" "$(received ops '[.[].events[].job_id] | sort | join(" ")')"
assert_equal "the ids" "$queued_ids" \
    "$(received ops '[.[].events[] | select(.job_id == "102" or .job_id == "103") | .id] | sort')"
assert_contains "the past" "101  failed" "$(inside jobherald history)"
