#!/bin/sh
# "kernels.sh CACHE NAME PACKAGE [TEST FILE...]": boots another kernel under qemu, and runs end-to-end
# tests of the package there as an ordinary user. The machine has no network. It needs root.
#   debian-11  Debian 11 with its own Linux 5.10, on x86-64. PACKAGE is the tarball.
#   aarch64    Debian 12 on AArch64. PACKAGE is the cross build, which needs $LIBRARY_PACKAGES.
set -eu
cache=$(realpath -m "$1")
name=$2
package=$3
shift 3
root=$cache/machines/$name

PACKAGES="dash coreutils mount util-linux procps libc-bin gcc g++ libc6-dev libc6-dbg pkgconf
    python3 python3-pytest iproute2"

# Packages are only unpacked, which needs no emulator. The cloud kernels can mount a disk by
# themselves, and so need no initial RAM disk.
# shellcheck disable=SC2086
case $name in
debian-11)
    scripts/debian-root.sh "$root" bullseye --variant=extract $PACKAGES linux-image-cloud-amd64
    machine="qemu-system-x86_64 -machine q35 -cpu max"
    console="ttyS0 no_timer_check"
    ;;
aarch64)
    scripts/debian-root.sh "$root" bookworm --variant=extract --architectures=arm64 $PACKAGES \
        linux-image-cloud-arm64 $LIBRARY_PACKAGES
    machine="qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off"
    console=ttyAMA0
    ;;
esac

rm -rf "${root:?}/opt" "$root/src"
mkdir -p "$root/opt/pikes" "$root/src/pikes" "$root/proc" "$root/sys" "$root/dev" "$root/tmp"
install -d -o 65534 "$root/opt/tests"
if [ -d "$package" ]; then
    cmake --install "$package" --prefix "$root/opt/pikes" >/dev/null
else
    tar -xf "$package" -C "$root/opt/pikes" --strip-components=1
fi
cp -r include src examples tests docs README.md "$root/src/pikes"
# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(cat tests/distributions/emulated.txt)
printf '%s\n' "$@" >"$root/opt/tests/arguments"

disk=$root.img
log=$root.log
trap 'rm -f "$disk"' EXIT
mke2fs -q -F -t ext4 -d "$root" "$disk" 4G >/dev/null
$machine -accel tcg -smp 2 -m 3G -nic none -display none -serial stdio -no-reboot \
    -drive "file=$disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=1 \
    -kernel "$root"/boot/vmlinuz-* -append "root=/dev/nvme0n1 rootwait rw quiet panic=-1 \
    console=$console init=/src/pikes/tests/distributions/init.sh" </dev/null | tee "$log"
grep -q '^The tests ended with status 0' "$log"
