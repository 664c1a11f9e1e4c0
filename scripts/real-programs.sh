#!/bin/sh
# "real-programs.sh FOLDER [NAME]": fetches from Debian, once, the programs that "./dev test real"
# runs. The servers are unpacked, not installed, so none is started; git and libuv are built from
# source for their test suites. Lua's source is what "./dev bench system" compiles.
set -eu
folder=$(realpath -m "$1")
state=$folder/apt

# shellcheck source=scripts/private-apt.sh
. "$(dirname "$0")/private-apt.sh"

# unpack PACKAGE...: with whatever they need that this machine lacks.
unpack() {
    private_apt install --download-only --reinstall --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do
        dpkg-deb -x "$package" .
        rm "$package"
    done
}

make_git() {
    fetch_source git
    # As in git's own builds for LeakSanitizer, what it marks with UNLEAK stays reachable.
    nice -n 3 make -s -C source -j "$(nproc)" CFLAGS="-O1 -g -DSUPPRESS_ANNOTATED_LEAKS" \
        NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_OPENSSL=1 NO_PERL=1 NO_PYTHON=1 NO_TCLTK=1 >&2
    find source -name '*.[oa]' -delete
}

make_libuv() {
    fetch_source libuv1
    cmake -S source -B objects -G Ninja --log-level=WARNING -DCMAKE_C_FLAGS="-O1 -g -w" >/dev/null
    nice -n 3 ninja -C objects uv_run_tests_a >/dev/null
    mv objects/uv_run_tests_a source
    rm -r objects
}

make_postgresql() {
    server=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
    unpack "postgresql-$server" "postgresql-client-$server"
}

make_lua() { fetch_source lua5.4; }
make_nginx() { unpack nginx wrk; }
make_redis() { unpack redis-server redis-tools; }

rm -rf "$state"
trap 'rm -rf "$state"' EXIT
for name in ${2:-git libuv postgresql nginx redis}; do
    [ ! -e "$folder/$name/.ready" ] || continue
    if ! command -v "make_$name" >/dev/null; then
        echo "dev: no real program is named $name (git, libuv, postgresql, nginx, redis)" >&2
        exit 2
    fi
    echo "dev: preparing $name in $folder" >&2
    update_lists
    rm -rf "${folder:?}/$name"
    mkdir "$folder/$name"
    cd "$folder/$name"
    "make_$name"
    touch .ready
done
