# shellcheck shell=bash
# Source it after lib.sh.

# make_package DEB|RPM leaves the package's path in PACKAGE. The build is a plain one, as an
# admin would make it, and is kept for the next test.
make_package() {
    local plain=$BUILD_DIR/plain
    need_commands cmake cpack lowdown file dpkg-shlibdeps
    cmake -S "$SOURCE_DIR" -B "$plain" >/dev/null
    cmake --build "$plain" --parallel "$(nproc)" >/dev/null
    (cd "$plain" && cpack -G "$1" -B "$WORK/packages")
    PACKAGE=$(echo "$WORK"/packages/jobherald*."${1,,}")
    assert "cpack made one package" test -f "$PACKAGE"
}
