#!/usr/bin/env bash
# Runs every fuzz target in turn. Usage: scripts/fuzz.sh TIME, such as 2m
set -euo pipefail
cd "$(dirname "$0")/.."
time=${1:?usage: scripts/fuzz.sh TIME}

git grep -oE '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do
	echo "== $target in $file"
	# By default up to a minute goes into shrinking each input that is merely new.
	status=0
	output=$(go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 1s 2>&1) || status=$?
	# When the time is up, Go's coordinator can see its deadline before the context derived
	# from it has ended, and reports that as a failure. A real one names its input.
	if ((status)) && grep -qx '    context deadline exceeded' <<<"$output" && ! grep -q 'Failing input' <<<"$output"; then
		status=0 output=${output%%--- FAIL*}
	fi
	if ((status)); then
		echo "$output"
		exit "$status"
	fi
	grep '^fuzz: ' <<<"$output" | tail -n 1
done
