#!/bin/sh
# "debian-root.sh FOLDER RELEASE [OPTION OF MMDEBSTRAP...] PACKAGE...": installs a small Debian in
# the folder, once for each list of packages. It needs root. The packages come from this machine's
# archive, and apt fetches them with this machine's settings.
set -eu
root=$(realpath -m "$1")
release=$2
shift 2
[ "$(cat "$root/.packages" 2>/dev/null)" != "$*" ] || exit 0

echo "dev: installing Debian $release in $root" >&2
rm -rf --one-file-system "$root"
mkdir -p "$root"
# shellcheck disable=SC2016
archive=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
settings=$(apt-config dump | grep -E '^Acquire::(https?::Proxy|Check-Valid-Until)' || true)
options=$(printf '%s\n' "$@" | sed '/^--/! s/^/--include=/')
# shellcheck disable=SC2086
unshare --mount mmdebstrap --quiet --variant=apt $options --aptopt="$settings" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' "$release" "$root" "deb $archive $release main"
echo "$*" >"$root/.packages"
