#!/bin/sh
# "portable-toolchain.sh FOLDER": prepares, once, what the tarball is built with. FOLDER/compiler is
# conda-forge's gcc for glibc 2.28. FOLDER/libraries has the tool's libraries, static so that no
# program can come to bind to them, and their licences. Those that conda-forge has only as shared
# libraries are built from Debian's sources, without the features that pikes has no use for.
set -eu
folder=$(realpath -m "$1")
prefix=$folder/libraries
state=$folder/apt
# shellcheck source=scripts/private-apt.sh
. "$(dirname "$0")/private-apt.sh"

FROM_CONDA="elfutils zlib zstd zstd-static bzip2 liblzma-devel liblzma-static xxhash"
FROM_SOURCE="lz4 libdeflate sqlite3 libxml2 libzip jansson libiberty libmspack libmicrohttpd"

conda() { micromamba create -q -y --override-channels -c conda-forge "$@" >&2; }

# field KEY FILE, of a conda package's record.
field() { sed -n "s/^    \"$1\": \"\(.*\)\",\$/\1/p" "$2"; }

make_compiler() {
    conda -p "$folder/compiler" gcc_impl_linux-64 sysroot_linux-64=2.28
    # It would have each file look for libraries in this folder.
    sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/compiler/lib/gcc/*/*/specs
}

from_conda() {
    rm -rf "$prefix"
    # shellcheck disable=SC2086
    conda -p "$prefix" --no-deps $FROM_CONDA
    rm -rf "${prefix:?}/bin" "$prefix"/lib/*.so*
    # elfutils has a function of its own with the name of one of zlib's.
    for archive in libelf.a libdw.a; do
        objcopy --redefine-sym crc32=elfutils_crc32 "$prefix/lib/$archive" "$prefix/lib/renamed"
        mv "$prefix/lib/renamed" "$prefix/lib/$archive"
    done
    for record in "$prefix"/conda-meta/*.json; do
        to=$prefix/licenses/$(field name "$record")
        mkdir -p "$to"
        cp -r "$(field extracted_package_dir "$record")"/info/licenses/. "$to"
        echo "conda-forge's package $(basename "$record" .json)" >"$to/ORIGIN"
    done
}

with_cmake() {
    cmake -G Ninja -B objects -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
        -DCMAKE_PREFIX_PATH="$prefix" -DBUILD_SHARED_LIBS=OFF "$@"
    ninja -C objects install
}

with_make() {
    make -j "$(nproc)" "$@"
}

make_lz4() {
    with_make -C lib install PREFIX="$prefix" BUILD_SHARED=no
}

make_libdeflate() {
    with_make install PREFIX="$prefix" DISABLE_SHARED=1
}

make_sqlite3() {
    ./configure --prefix="$prefix" --disable-shared --disable-tcl --disable-readline \
        --disable-load-extension
    with_make sqlite3.h lib_install sqlite3.pc
    cp sqlite3.h "$prefix/include"
    cp sqlite3.pc "$prefix/lib/pkgconfig"
}

make_libxml2() {
    with_cmake -DLIBXML2_WITH_PYTHON=OFF -DLIBXML2_WITH_PROGRAMS=OFF -DLIBXML2_WITH_TESTS=OFF \
        -DLIBXML2_WITH_HTTP=OFF -DLIBXML2_WITH_FTP=OFF -DLIBXML2_WITH_LZMA=OFF \
        -DLIBXML2_WITH_ZLIB=OFF -DLIBXML2_WITH_MODULES=OFF -DLIBXML2_WITH_CATALOG=OFF \
        -DLIBXML2_WITH_SCHEMAS=OFF -DLIBXML2_WITH_SCHEMATRON=OFF -DLIBXML2_WITH_DEBUG=OFF
}

make_libzip() {
    with_cmake -DENABLE_GNUTLS=OFF -DENABLE_MBEDTLS=OFF -DENABLE_OPENSSL=OFF -DBUILD_TOOLS=OFF \
        -DBUILD_REGRESS=OFF -DBUILD_EXAMPLES=OFF -DBUILD_DOC=OFF
}

make_jansson() {
    with_cmake -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF -DJANSSON_WITHOUT_TESTS=ON
}

make_libiberty() {
    cd libiberty
    ./configure --prefix="$prefix" --enable-install-libiberty
    with_make install MULTIOSDIR=.
}

make_libmspack() {
    ./configure --prefix="$prefix" --disable-shared
    with_make install
}

# The tool loads this one when it serves a page.
make_libmicrohttpd() {
    ./configure --prefix="$prefix" --disable-static --disable-https --disable-curl --disable-doc \
        --disable-examples --disable-bauth --disable-dauth
    with_make install
}

from_source() {
    echo "dev: building $1 for the tarball" >&2
    update_lists
    rm -rf "$folder/work"
    mkdir "$folder/work"
    cd "$folder/work"
    fetch_source "$1" 2>log || { cat log >&2 && exit 1; }
    set +e
    (set -e && cd source && "make_$1") >log 2>&1
    status=$?
    set -e
    [ $status = 0 ] || { tail -n 30 log >&2 && exit 1; }
    mkdir -p "$prefix/licenses/$1"
    cp source/debian/copyright "$prefix/licenses/$1"
    echo "Debian's source package $1 $(dpkg-parsechangelog -l source/debian/changelog -S Version)" \
        >"$prefix/licenses/$1/ORIGIN"
    cd "$folder"
    rm -r work
}

rm -rf "$state"
trap 'rm -rf "$state"' EXIT
export CC="$folder/compiler/bin/x86_64-conda-linux-gnu-gcc"
export CFLAGS="-std=gnu17 -O2 -fPIC -fpermissive -ffunction-sections -fstack-protector-strong"
export PKG_CONFIG_LIBDIR="$prefix/lib/pkgconfig"
[ -x "$CC" ] || make_compiler
[ -e "$prefix/licenses/zstd/ORIGIN" ] || from_conda
for name in $FROM_SOURCE; do
    [ -e "$prefix/licenses/$name/ORIGIN" ] || from_source "$name"
done
