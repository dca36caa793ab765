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

declare -A release_commits=([1.0.0]=b20c591 [1.1.0]=91c0580)

# make_release_package VERSION DEB|RPM does the same for an earlier release. It is built without
# optimisation, which is quicker, and only its packages are kept.
make_release_package() {
    local tree=$WORK/release-$1
    PACKAGE=$BUILD_DIR/releases/$1.${2,,}
    [[ ! -f $PACKAGE ]] || return 0
    need_commands git cmake cpack lowdown file dpkg-shlibdeps rpmbuild
    mkdir -p "$tree" "$BUILD_DIR/releases"
    # Under sudo the checkout is another user's, which git would refuse.
    git config --file "$WORK/gitconfig" safe.directory '*'
    GIT_CONFIG_GLOBAL=$WORK/gitconfig git -C "$SOURCE_DIR" archive "${release_commits[$1]}" |
        tar --extract --directory "$tree"
    cmake -S "$tree" -B "$tree/build" -DCMAKE_BUILD_TYPE=None >/dev/null
    cmake --build "$tree/build" --parallel "$(nproc)" >/dev/null
    (cd "$tree/build" && cpack -G 'DEB;RPM')
    mv "$tree"/build/jobherald*.deb "$BUILD_DIR/releases/$1.deb"
    mv "$tree"/build/jobherald*.rpm "$BUILD_DIR/releases/$1.rpm"
}
