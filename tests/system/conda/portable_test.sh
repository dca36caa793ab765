#!/usr/bin/env bash
# The archive of scripts/portable, on the oldest system that it is for and on Debian 13.
# shellcheck source=tests/system/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

need_root
need_namespaces --mount
need_commands mmdebstrap readelf
cd "$SOURCE_DIR/tests/system"

tar --extract --gzip --strip-components=1 --directory "$WORK" < <(cat "$SOURCE_DIR"/build-portable/*.tar.gz)
assert_equal "what it needs" "libc.so.6 libcurl.so.4 libdl.so.2 libm.so.6 libpthread.so.0" \
    "$(readelf --dynamic "$WORK/jobherald" | sed -n 's/.*\(NEEDED\|PATH\).*\[\(.*\)\]/\2/p' | LC_ALL=C sort | paste -sd ' ')"
OLD_SYSTEM=yes bash run "$BUILD_DIR" "$PWD/conda/portable.sh"
./debian13 bash "$PWD/run" "$BUILD_DIR" "$PWD/conda/portable.sh"
