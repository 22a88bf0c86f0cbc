# shellcheck shell=sh
# For the scripts that try the archive. One of them has only BusyBox's shell.

passed=0
failed=0

# expect WHAT ACTUAL PATTERN. The lines of ACTUAL are joined by spaces.
expect() {
    if printf '%s\n' "$(printf %s "$2" | tr '\n' ' ')" | grep -Eq "$3"; then
        echo "ok   $1"
        passed=$((passed + 1))
    else
        echo "FAIL $1: '$2' does not match '$3'"
        failed=$((failed + 1))
    fi
}

eventually() {
    deadline=$(($(date +%s) + ${PATIENCE:-60}))
    until "$@" >/dev/null 2>&1; do
        [ "$(date +%s)" -lt "$deadline" ] || { echo "FAIL gave up waiting for: $*" && "$@"; } || exit 1
        sleep 1
    done
}

conclude() {
    echo "$passed passed, $failed failed"
    [ "$failed" = 0 ]
}
