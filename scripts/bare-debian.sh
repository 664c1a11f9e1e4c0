#!/bin/sh
# "bare-debian.sh CACHE readme|compilers": builds a copy of the checkout in a Debian that has only
# apt, so that ./dev must install all that it needs. It needs root.
#   readme     runs the README's commands in Debian 12. No test may be skipped for want of a tool.
#   compilers  builds with Debian unstable's gcc, clang and headers, with warnings as errors.
set -eu
root=$(realpath -m "$1")/roots/$2

# start RELEASE
start() {
    rm -f "$root/.packages"
    scripts/debian-root.sh "$root" "$1" ca-certificates
    mkdir "$root/src" "$root/src/copy"
    git -c safe.directory="$PWD" ls-files -z | tar -c --null -T - | tar -x -C "$root/src/copy"
}

inside() {
    scripts/in-root.sh "$root" 0 sh -ec "cd /src/copy; $1"
}

readme() {
    start bookworm
    # It trusts the authorities that this machine has added, as a proxy may need.
    cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
    inside 'update-ca-certificates; ./dev demo; ./dev test'
    # Only conda-forge has DuckDB, and only unstable has Perfetto.
    if grep -h '^SKIPPED' "$root"/src/copy/build/Testing/Temporary/LastTest.log |
        grep -E 'not installed|needs (go|strace|musl|clang|gcc|g\+\+)|peers has no|static probes' |
        grep -Eiv 'duckdb|perfetto'; then
        echo "dev: ./dev test did not install what those tests need" >&2
        exit 1
    fi
}

compilers() {
    start sid
    inside 'CFLAGS=-Werror ./dev build
        apt-get install -qq --no-install-recommends clang >/dev/null
        cmake -S . -B build/clang -G Ninja -DCMAKE_C_COMPILER=clang -DPIKES_WERROR=ON
        ninja -C build/clang >build/clang.log || { cat build/clang.log; exit 1; }'
}

"$2"
