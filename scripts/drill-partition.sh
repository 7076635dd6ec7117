#!/usr/bin/env bash
# A drill: the leader is cut off from the other nodes.
# It starts and removes a cluster of its own, and takes the flags of `jepsen drill`.
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'TEXT'
The leader is cut off from the other nodes, while its clients still reach it.
Expect it to stop reporting ready within 3 s, to fail its writes and to go on
redirecting what it holds. Expect the other two to fail no write.

TEXT
exec go run ./cmd/jepsen drill isolate-leader "$@"
