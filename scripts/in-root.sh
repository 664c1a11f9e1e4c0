#!/bin/sh
# "in-root.sh ROOT USER COMMAND...": runs the command in a root, as the user of that number. It needs
# root. The checkout is there as /src/pikes, read-only, with the corpus beside it. Every mount and
# process is in a namespace of its own, and ends with the command.
set -eu
if [ $$ != 1 ]; then
    exec unshare --mount --pid --fork --kill-child "$0" "$@"
fi
checkout=$(realpath "$(dirname "$0")/..")
root=$(realpath "$1")
user=$2
shift 2

mount --bind "$root" "$root"
cd "$root"
mkdir -p proc dev sys tmp src/pikes src/shared
mount -t proc proc proc
mount --rbind /dev dev
mount --rbind /sys sys
mount -t tmpfs tmpfs dev/shm
mount -t tmpfs tmpfs tmp
mount --bind -o ro "$checkout" src/pikes
[ ! -d "$checkout/../shared" ] || mount --bind -o ro "$checkout/../shared" src/shared
# Under a mere chroot, the kernel would refuse the user namespaces that some tests make.
mount --move . /
# This shell stays as the first process, to collect orphans.
env -i HOME=/tmp LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin \
    chroot --userspec="$user:$user" . "$@" || exit
