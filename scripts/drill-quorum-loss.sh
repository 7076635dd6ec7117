#!/usr/bin/env bash
# A drill: two of three nodes are killed.
# It starts and removes a cluster of its own, and takes the flags of `jepsen drill`.
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'TEXT'
Two of the three nodes get SIGKILL, so there is no quorum.
Expect the survivor to redirect every link that it holds, and to answer 503,
never 404, to writes and to codes that it does not know.

TEXT
exec go run ./cmd/jepsen drill kill-two "$@"
