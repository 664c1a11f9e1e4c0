#!/bin/sh
# "glibc-root.sh FOLDER": makes, once, a root whose C library is glibc 2.28, as RHEL 8 has it.
# That and every program in it are conda-forge's.
set -eu
root=$(realpath -m "$1")
packages="sysroot_linux-64=2.28 gcc gxx binutils make pkgconf python pytest jsonschema bash coreutils
    grep sed gawk findutils procps-ng util-linux"
[ "$(cat "$root/.packages" 2>/dev/null)" != "$packages" ] || exit 0

echo "dev: installing glibc 2.28 and the tests' tools in $root" >&2
rm -rf --one-file-system "$root"
mkdir -p "$root/etc"
# shellcheck disable=SC2086
micromamba create -q -y --override-channels -c conda-forge --always-copy -p "$root/usr" \
    --relocate-prefix /usr $packages >&2
sysroot=$root/usr/x86_64-conda-linux-gnu/sysroot
cp -a "$sysroot/lib64/." "$root/lib64"
ln -s "${sysroot#"$root"}/usr/lib64" "$root/usr/lib64"
ln -s "${sysroot#"$root"}/usr/lib/locale" "$root/usr/lib/locale"
ln -s usr/bin "$root/bin"
ln -sf bash "$root/usr/bin/sh"
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh >"$root/etc/passwd"
echo "127.0.0.1 localhost" >"$root/etc/hosts"
echo "$packages" >"$root/.packages"
