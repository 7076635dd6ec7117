#!/usr/bin/env bash
# Runs every fuzz target in turn. Usage: scripts/fuzz.sh TIME, such as 2m
set -euo pipefail
cd "$(dirname "$0")/.."
time=${1:?usage: scripts/fuzz.sh TIME}

git grep -oE '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do
	echo "== $target in $file"
	go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$time" | tail -n 20
done
