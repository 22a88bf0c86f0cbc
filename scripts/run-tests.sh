#!/bin/bash
# Runs cmocka programs side by side, shows the output of those that fail, and totals the rest.
set -uo pipefail

outputs=$(mktemp -d)
trap 'rm -rf "$outputs"' EXIT

run_one() {
    local output=$1/${2//\//_}
    ${EMULATOR:+"$EMULATOR"} "$2" >"$output" 2>&1 </dev/null && touch "$output.ok"
}
export -f run_one
printf '%s\0' "$@" | xargs -0 -n 1 -P $(($(nproc) + 1)) bash -c 'run_one "$@" || true' - "$outputs"

passed=0
failed=0
for program in "$@"; do
    output=$outputs/${program//\//_}
    if [ -e "$output.ok" ]; then
        count=$(grep -c '^\[       OK \]' "$output")
        printf 'ok   %s (%d)\n' "${program##*/tests/}" "$count"
        passed=$((passed + count))
    else
        cat "$output"
        echo "FAIL $program"
        failed=$((failed + 1))
    fi
done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
