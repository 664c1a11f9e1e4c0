# shellcheck shell=sh disable=SC2154
# Sourced: apt with lists of its own in the folder $state, so that this machine's are not touched.

private_apt() {
    apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$state/sources" \
        -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o Debug::NoLocking=1 \
        -o APT::Sandbox::User="$(id -un)" "$@" >&2
}

# The machine's own Debian archives. Sources come from the release, which changes least.
update_lists() {
    [ ! -d "$state" ] || return 0
    mkdir -p "$state/sources" "$state/lists/partial" "$state/archives/partial"
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u |
        sed 's/^/deb /; / [a-z]* main$/ { p; s/^deb/deb-src/; }' >"$state/sources/debian.list"
    private_apt update
}

# fetch_source PACKAGE: unpacks it as the folder "source".
fetch_source() {
    private_apt source "$1"
    mv "$1"-*/ source
    rm "$1"_*
}
