#!/usr/bin/env bash
# A user with no root unpacks the portable archive, and has a failure's cause on real ntfy after the
# README's one command. With OLD_SYSTEM set, it runs on glibc 2.28 and libcurl 7.61.
# shellcheck source=tests/system/slurm.sh
source "$(dirname "${BASH_SOURCE[0]}")/../slurm.sh"

as_games=(setpriv --reuid=games --regid="$(id -g games)" --init-groups
    env --unset=XDG_STATE_HOME HOME="$WORK/games")
loader=()

pushed() {
    curl --silent --fail "$topic/json?poll=1" | jq --slurp --exit-status --raw-output "$1"
}

start_cluster
server=127.0.0.1:$(free_port)
touch server.yml
NTFY_CONFIG_FILE=$WORK/server.yml start ntfy "$SOURCE_DIR/build-conda/bin/ntfy" serve --listen-http "$server"
wait_until "ntfy" curl --silent --fail --output /dev/null "http://$server/v1/health"
install -d -m 700 -o games games
cd games
"${as_games[@]}" tar --extract --gzip --strip-components=1 < <(cat "$SOURCE_DIR"/build-portable/*.tar.gz)
assert "the licences" test -s licences/libsqlite3.txt
assert_contains "the README" "./jobherald follow --ntfy https://ntfy.sh --detach" "$(<README.md)"

if [[ -n ${OLD_SYSTEM:-} ]]; then
    # The checkout may be closed to that user.
    mkdir "$WORK/old"
    mount --bind "$SOURCE_DIR/build-portable/tools" "$WORK/old"
    at_exit umount --lazy "$WORK/old"
    libc=$WORK/old/x86_64-conda-linux-gnu/sysroot/lib64
    loader=("$libc/ld-2.28.so" --library-path "$libc:$WORK/old/lib")
    assert_equal "libraries of this system" "" "$("${loader[@]}" --list ./jobherald | grep '=> /' | grep -v "$WORK/old" || true)"
    assert_contains "its libcurl" "libcurl 7.61" "$("$WORK/old/bin/curl-config" --version)"
fi

topic=$("${as_games[@]}" "${loader[@]}" ./jobherald follow --ntfy "http://$server" --detach --interval 500ms |
    grep -o "http://.*")
at_exit "${as_games[@]}" "${loader[@]}" "$PWD/jobherald" follow --stop
wait_until "the greeting" pushed '.[0].title | test("is following")'
"${as_games[@]}" sbatch --mem=100M --wrap='/usr/bin/python3 -c "import tensorflux"'
wait_until "the push" pushed 'any(.title | test("FAILED"))'
assert_contains "the cause" "could not import the Python module tensorflux" "$(pushed '.[].title | select(test("FAILED"))')"
