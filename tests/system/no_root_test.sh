#!/usr/bin/env bash
# scripts/run for a user with no root, on a machine whose package manager knows of no library.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
need_root
need_commands setpriv pkg-config

# run_with PKG_CONFIG_PATH ARGUMENT...
run_with() {
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env --unset=TMPDIR HOME="$WORK/tree" \
        PATH="$WORK/bin:/usr/bin:/bin" PKG_CONFIG_LIBDIR="$WORK/none" PKG_CONFIG_PATH="$1" \
        bash "$WORK/tree/scripts/run" "${@:2}" 2>&1 </dev/null
}

chmod 755 "$WORK"
cd "$WORK"
mkdir -m 755 bin tree
ln -s /bin/false bin/dpkg-query
ln -s /bin/false bin/sudo
cp -r "$SOURCE_DIR"/{CMakeLists.txt,CMakePresets.json,CHANGELOG.md,LICENSE,README.md,cli,collector,common,config,daemon,docs,packaging,scripts,systemd} tree
chown -R nobody tree

output=$(run_with "") && fail "it went on with no libraries"
assert_contains "the way out" "portable archive" "$output"
assert_contains "with libraries from a module" "Usage: jobherald run" \
    "$(run_with "$(pkg-config --variable=pc_path pkg-config)" --help)"
