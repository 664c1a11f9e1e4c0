#!/bin/sh
# "check-tarball.sh FILE": fails if anything in it needs more of a system than glibc 2.28, or could
# give a program one of the bundled libraries.
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
tar -xf "$1" -C "$folder" --strip-components=1
cd "$folder"

needs() {
    readelf -dW "$1" | sed -n 's/.*(\(NEEDED\|RPATH\|RUNPATH\)).*\[\(.*\)\]/\2/p' |
        grep -Evx 'lib(c|m|dl|rt|pthread)\.so\.[0-9]|ld-linux-x86-64\.so\.2|[$]ORIGIN/\.\./lib/pikes' |
        sed 's/^/needs /'
    readelf -VW "$1" | sed -n '/^Version needs/,$ s/.*Name: \([^ ]*\).*/\1/p' |
        grep -Evx 'GLIBC_2\.(1?[0-9]|2[0-8])(\.[0-9]+)?' | sed 's/^/needs version /'
}

# Ours have a version, but for the three that stand in for libc's.
exports() {
    nm -D --defined-only "$1" | grep -Ev 'PIKES_| (prctl|mlockall|munlockall)$' | sed 's/.* /exports /'
}

{
    for file in bin/pikes lib/*.so lib/pikes/*; do
        needs "$file" | sed "s|^|$file |"
    done
    for file in lib/*.so; do
        exports "$file" | sed "s|^|$file |"
    done
    find lib/* -maxdepth 0 -name 'lib*' ! -name 'libpikes*' -printf '%p would be found by -L\n'
} >faults
[ -s faults ] || exit 0
sed 's/^/dev: the tarball is not portable: /' faults >&2
exit 1
