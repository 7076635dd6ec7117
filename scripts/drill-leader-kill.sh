#!/usr/bin/env bash
# A drill: the leader is killed.
# It starts and removes a cluster of its own, and takes the flags of `jepsen drill`.
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'TEXT'
The leader gets SIGKILL, and comes back some seconds later.
Expect the other two to elect a leader at once and to fail no write.

TEXT
exec go run ./cmd/jepsen drill kill-leader "$@"
