#!/bin/sh
# The first process of a virtual machine: it runs the tests as an ordinary user, and then stops it.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LANG=C.UTF-8
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/shm
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
ip link set lo up
# Debian's kernels allow an ordinary user no perf events. This is the default of Linux itself.
echo 2 >/proc/sys/kernel/perf_event_paranoid
ldconfig

# shellcheck disable=SC2016
setpriv --reuid=65534 --regid=65534 --clear-groups sh -c \
    '/opt/pikes/bin/pikes doctor
    IFS="
"
    exec /src/pikes/tests/distributions/run.sh $(cat /opt/tests/arguments)'
echo "The tests ended with status $?"
echo o >/proc/sysrq-trigger
sleep 60
