#!/bin/sh
# "distributions.sh CACHE TARBALL [NAME [TEST FILE...]]": installs the tarball in each system's root,
# and runs the end-to-end tests there as an ordinary user. The roots are kept in CACHE. It needs root.
set -eu
roots=$(realpath -m "$1")/roots
tarball=$2
shift 2

NOBODY=65534
# None of the tool's libraries is asked for.
PACKAGES="gcc g++ libc6-dev libc6-dbg make pkgconf python3 python3-pytest python3-jsonschema procps
    strace sqlite3 jq git libunwind-dev liburing-dev libglib2.0-dev libjemalloc-dev
    libgoogle-perftools-dev systemtap-sdt-dev"

# shellcheck disable=SC2086
make_root() {
    case $1 in
    glibc-2.28) scripts/glibc-root.sh "$roots/$1" ;;
    debian-11) scripts/debian-root.sh "$roots/$1" bullseye $PACKAGES ;;
    debian-12) scripts/debian-root.sh "$roots/$1" bookworm $PACKAGES ;;
    debian-13) scripts/debian-root.sh "$roots/$1" trixie $PACKAGES ;;
    debian-unstable) scripts/debian-root.sh "$roots/$1" sid $PACKAGES ;;
    *)
        echo "dev: no system is named $1" >&2
        exit 2
        ;;
    esac
}

test_in() {
    root=$roots/$1
    shift
    rm -rf "$root/opt/pikes"
    mkdir -p "$root/opt/pikes"
    tar -xf "$tarball" -C "$root/opt/pikes" --strip-components=1
    install -d -o $NOBODY "$root/opt/tests"
    scripts/in-root.sh "$root" $NOBODY /src/pikes/tests/distributions/run.sh "$@"
}

names=${1:-glibc-2.28 debian-11 debian-12 debian-13 debian-unstable}
[ $# = 0 ] || shift
failed=
for name in $names; do
    make_root "$name"
    echo "== $name"
    test_in "$name" "$@" || failed="$failed $name"
done
[ -z "$failed" ] || { echo "dev: tests failed in:$failed" >&2 && exit 1; }
