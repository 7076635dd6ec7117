#!/usr/bin/env bash
# A drill: each node in turn is stopped and started, as in an upgrade.
# It starts and removes a cluster of its own, and takes the flags of `jepsen drill`.
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'TEXT'
Each node in turn gets SIGTERM and is started again.
Expect errors only from the node that is down, and every click counted exactly once.

TEXT
exec go run ./cmd/jepsen drill rolling-restart "$@"
