#!/bin/sh
# "run.sh [ARGUMENT OF PYTEST...]": inside a root, tests the pikes that is installed in /opt/pikes.
# By default these are the tests that need nothing else of a build.
set -eu
cd "$(dirname "$0")/.."

# The tests look for these where a build has them.
export PIKES_BUILD=/opt/tests PYTHONPATH="$PWD/support:$PWD/real"
ln -sf /opt/pikes/bin/pikes /opt/pikes/lib/libpikes* $PIKES_BUILD
ln -sfn /opt/pikes/lib/pikes $PIKES_BUILD/agents
echo PIKES_SANITIZE:STRING= >$PIKES_BUILD/CMakeCache.txt

[ $# -gt 0 ] || set -- distributions/check_package.py agent calls channels counter heap join memory \
    processes record refs runtime syscalls unwind verifier cli/test_doctor.py \
    --ignore=record/test_scribbling.py --ignore=record/test_stress.py
uname -srm
exec python3 -B -m pytest -q -rsf --tb=short --color=no --show-capture=no -p no:cacheprovider -p bare_system \
    --rootdir=.. --continue-on-collection-errors "$@"
