#!/bin/sh
# "./dev lint [FILE...]" and "./dev format [FILE...]". With no files, every file in the checkout.
set -eu
mode=$1
shift

if [ $# -gt 0 ]; then
    all=$(printf '%s\n' "$@")
else
    all=$(git ls-files --cached --others --exclude-standard |
        while read -r file; do [ ! -f "$file" ] || echo "$file"; done)
fi

# each PATTERN COMMAND...: runs the command on the files whose names match, if any do.
each() {
    pattern=$1
    shift
    echo "$all" | grep -E "$pattern" | xargs -r "$@"
}

# Debian 12 has no ruff. Take conda-forge's where micromamba is installed; else flake8 stands in.
PATH=$PATH:$PWD/build/ruff/bin
if ! command -v ruff >/dev/null && command -v micromamba >/dev/null; then
    echo "dev: installing ruff from conda-forge into build/ruff" >&2
    micromamba create -q -y -p "$PWD/build/ruff" -c conda-forge ruff=0.9 >/dev/null
fi

# Debian's eslint finds its modules only through this path when Node.js is not Debian's own.
export NODE_PATH=/usr/share/nodejs

if [ "$mode" = format ]; then
    each '\.m?js$' eslint -f unix --fix
    each '\.(c|h|cpp)$' clang-format -i
    if command -v ruff >/dev/null; then
        each '\.py$' ruff check -q --select I --fix
        each '\.py$' ruff format -q
    fi
    exit
fi

each '\.(c|h|cpp)$' clang-format --dry-run -Werror
each '^(dev|\.ci/run|.*\.(ba)?sh)$' shellcheck
if command -v ruff >/dev/null; then
    each '\.py$' ruff check -q
    each '\.py$' ruff format -q --check
else
    each '\.py$' flake8 --max-line-length 100 --extend-ignore E203
fi
each '^(bench|fleet|scripts)/.*\.py$' mypy --strict --cache-dir build/mypy --no-error-summary
each '\.m?js$' eslint -f unix
! echo "$all" | grep -q '^src/.*/page/' || tsc -p src/viewer/page

# Programs that tests, benchmarks and users compile themselves are not in the build's database.
# They get the public headers, and a generated header for every manifest in the checkout.
headers=build/lint-headers
mkdir -p $headers
git ls-files --cached --others --exclude-standard '*.man' | while read -r manifest; do
    build/pikes manifest compile "$manifest" -o $headers >/dev/null 2>&1 || true
done
in_build='^(src/.*|tests/[a-z]+/test_[a-z_0-9]+|tests/(support|fuzz|symbols)/.*)\.c$'
# The analyzer gets a twentieth of its usual budget for each function, or it alone takes minutes.
budget="-Xclang -analyzer-config -Xclang max-nodes=12000"
# shellcheck disable=SC2046,SC2086
tidy() {
    xargs -r -n 12 | xargs -r -P "$(nproc)" -I {} sh -c 'clang-tidy {} "$@"' tidy --quiet \
        $(printf ' --extra-arg=%s' $budget) "$@" >build/tidy.log 2>&1 || {
        grep -v 'warnings\? generated' build/tidy.log >&2
        return 1
    }
}
echo "$all" | grep -E "$in_build" | tidy -p build
# The peer's probes compile only where its headers are installed, which is for benchmarks alone.
[ -d /usr/include/lttng ] || [ -d "/usr/include/$(gcc -print-multiarch)/lttng" ] ||
    all=$(echo "$all" | grep -v lttng || true)
# shellcheck disable=SC2046
set -- -Iinclude -Iinclude/pikes/win -Isrc -I$headers -Ibench/programs -Wno-unknown-attributes \
    $(pkg-config --cflags gio-2.0)
echo "$all" | grep -Ev "$in_build" | grep '\.c$' | tidy -- -std=gnu11 -D_GNU_SOURCE= "$@"
echo "$all" | grep '\.cpp$' | grep -Ev 'windows_library|^bench/programs/(quill|tracy)_' |
    tidy -- -std=c++17 -fsized-deallocation "$@"
echo "$all" | grep 'windows_library\.cpp$' | tidy -- --target=i686-pc-windows-msvc
echo "lint: clean"
