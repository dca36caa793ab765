#!/usr/bin/env bash
# What the two packages hold. Nothing is installed.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=tests/system/package.sh
source "$SOURCE_DIR/tests/system/package.sh"
need_commands lintian rpm rpmbuild systemd-analyze

# A careful admin's umask must not end up in the package.
umask 077

expected='-rw-r--r-- /etc/jobherald/jobherald.ini
-rwxr-xr-x /usr/bin/jobherald
-rw-r--r-- /usr/lib/systemd/system/jobherald-capture.service
-rw-r--r-- /usr/lib/systemd/system/jobherald.service
-rw-r--r-- /usr/lib/systemd/user/jobherald-capture.service
-rw-r--r-- /usr/lib/systemd/user/jobherald.service
-rw-r--r-- /usr/lib/sysusers.d/jobherald.conf
-rw-r--r-- /usr/share/bash-completion/completions/jobherald
-rw-r--r-- /usr/share/jobherald/capture.ini
-rw-r--r-- /usr/share/jobherald/grafana-dashboard.json
-rw-r--r-- /usr/share/jobherald/jobherald.ini
-rwxr-xr-x /usr/share/jobherald/make-capture-ini
-rwxr-xr-x /usr/share/jobherald/may-restart
-rw-r--r-- /usr/share/jobherald/prometheus-rules.yml
-rw-r--r-- /usr/share/man/man1/jobherald.1.gz
-rw-r--r-- /usr/share/man/man5/jobherald.ini.5.gz'

# assert_listing LISTING, whose lines are "MODE PATH".
assert_listing() {
    assert_equal "the files" "$expected" \
        "$(grep -v -e ^d -e /usr/share/doc/ <<<"$1" | LC_ALL=C sort -k 2)"
    assert_contains "the folders" "drwxr-xr-x /etc/jobherald/conf.d" "$1"
    assert_equal "the folders' modes" drwxr-xr-x "$(grep -o '^d[^ ]*' <<<"$1" | sort -u)"
    assert_contains "the manual" /usr/share/doc/jobherald/docs/install.md "$1"
    assert_contains "the reference" /usr/share/doc/jobherald/docs/reference/settings.md "$1"
}

note "The .deb"
make_package DEB
lintian --fail-on error "$PACKAGE"
assert_listing "$(dpkg-deb --contents "$PACKAGE" | awk '{ print $1, substr($6, 2) }')"
assert_equal conffiles /etc/jobherald/jobherald.ini "$(dpkg-deb --info "$PACKAGE" conffiles)"
assert_contains "the libraries" libsqlite3 "$(dpkg-deb --field "$PACKAGE" Depends)"
dpkg-deb --extract "$PACKAGE" "$WORK/root"
zcat "$WORK/root/usr/share/doc/jobherald/changelog.gz" >"$WORK/changelog"
assert_equal "the changelog's version" "$(dpkg-deb --field "$PACKAGE" Version)" \
    "$(dpkg-parsechangelog --file "$WORK/changelog" --show-field Version 2>&1)"
assert_contains "the changelog" "changed its rule" "$(<"$WORK/changelog")"
while IFS=: read -r page link; do
    assert "a link in $page" test -e "$(dirname "$page")/$link"
done < <(grep -roP --include='*.md' '\]\(\K[^):#]+(?=[)#])' "$WORK/root/usr/share/doc")

note "The daemon's exposure is 2.0 or less, and the collector's, which reads logs as their owners, 2.5"
for unit in jobherald:20 jobherald-capture:25; do
    systemd-analyze security --offline=yes --threshold="${unit#*:}" \
        "$WORK/root/usr/lib/systemd/system/${unit%:*}.service" | tail -n 1
done

note "The RPM"
make_package RPM
query() {
    rpm --dbpath "$WORK/rpmdb" --query --package "$PACKAGE" "$@"
}
listing=$(query --queryformat '[%{FILEMODES:perms} %{FILENAMES}\n]')
assert_listing "$listing"
assert_equal "folders that are not ours" "" "$(grep -v jobherald <<<"$listing" || true)"
assert_equal "%config(noreplace)" "cn /etc/jobherald/jobherald.ini" \
    "$(query --queryformat '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' | grep ^c)"
assert_contains "the scripts" systemd-sysusers "$(query --scripts)"
assert_contains "the scripts" try-restart "$(query --scripts)"

note "No package without its man pages"
cmake -S "$SOURCE_DIR" -B "$WORK/pageless" -DLOWDOWN=OFF >/dev/null
cmake --build "$WORK/pageless" --target manual
refusal=$(cd "$WORK/pageless" && cpack -G DEB 2>&1) && fail "cpack went on without lowdown"
assert_contains "cpack's refusal" "Install lowdown" "$refusal"
