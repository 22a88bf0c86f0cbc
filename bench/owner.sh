#!/bin/bash
# What jobs that fill a host cost its owner's interactive program, beside the same loops started by hand.
# The cases take turns. Other work would hide what jobs cost, so a round counts only between two quiet seconds.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=bench/common.sh
. "$here/common.sh"
need_programs ogive cnagent python3 jq
rounds=${ROUNDS:-30}
loop='while :; do :; done'
work=$(mktemp -d)
export OGIVE_CONFIG=$work/cluster/client.yaml
loops=()

stop_loops() {
    [ ${#loops[@]} = 0 ] || { kill "${loops[@]}" && wait "${loops[@]}"; } 2>/dev/null || true
    loops=()
}

# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
    stop_loops
    [ -z "${job:-}" ] || { ogive cancel "$job" && ogive wait "$job"; } &>/dev/null || true
    ogive down --dir "$work/cluster" &>/dev/null
    rm -rf "$work"
}

owner() {
    cnagent "$@" --config "$work"/cluster/local/*/cnagent.yaml
}

jobs_are() {
    owner jobs --json | jq -e --arg state "$1" '.jobs | length > 0 and all(.state == $state)' >/dev/null
}

# measure CASE: a second of frames, and the share of the machine that was busy meanwhile.
measure() {
    local before
    sleep 0.2
    before=$(head -n 1 /proc/stat)
    python3 "$here/owner.py" 1 >"$work/round/$1"
    echo "$before $(head -n 1 /proc/stat)" |
        awk '{ for (i = 2; i <= 9; i++) all += $(i + NF / 2) - $i
               print 1 - ($(5 + NF / 2) - $5) / all }' >"$work/round/$1.busy"
}

# by_hand CASE NICE: each loop has a session of its own, as it would have from another login.
by_hand() {
    for _ in $(seq "$(nproc)"); do
        setsid nice -n "$2" sh -c "$loop" &
        loops+=($!)
    done
    measure "$1"
    stop_loops
}

# The frames themselves take about a fifth of a core.
is_quiet() {
    measure alone
    awk -v cores="$(nproc)" '{ exit $1 * cores > 0.35 + 0.01 * cores }' "$work/round/alone.busy"
}

percentile() {
    sort -n "$work/$1" | awk -v share="$2" '{ late[NR] = $1 } END { print late[int(NR * share)] }'
}

busy() {
    awk '{ sum += $1 } END { printf "%.2f", sum / NR }' "$work/$1.busy"
}

trap clean_up EXIT
describe_machine
ogive up --dir "$work/cluster" >/dev/null
sed -i 's/^owner:/&\n  move_after: 1d/' "$work"/cluster/local/*/cnagent.yaml
kill -HUP "$(cat "$work"/cluster/local/*/cnagent.pid)"
# Without --cpu nothing holds it back, and it has two loops for each core.
job=$(ogive submit --memory 64Mi -- sh -c "for _ in \$(seq $((2 * $(nproc)))); do sh -c '$loop' & done; wait")
deadline=$((SECONDS + ${PATIENCE:-540}))
until jobs_are running; do
    [ $SECONDS -lt $deadline ] || die "the job did not start: $(ogive jobs "$job")"
    sleep 0.2
done

mkdir "$work/round"
owner pause >/dev/null
counted=0
while [ $counted -lt "$rounds" ]; do
    [ $SECONDS -lt $deadline ] || die "the machine was quiet for only $counted rounds of $rounds"
    is_quiet || continue
    owner resume >/dev/null
    measure jobs
    owner pause >/dev/null
    by_hand nice 19
    is_quiet || continue
    for file in "$work"/round/*; do
        cat "$file" >>"$work/${file##*/}"
    done
    counted=$((counted + 1))
done

echo "Frames of $rounds s, in microseconds from when each is due until it is done:"
for case in alone jobs nice; do
    printf '%-6s median %6s  p99 %6s  machine busy %s\n' $case "$(percentile $case 0.5)" "$(percentile $case 0.99)" "$(busy $case)"
done
echo "p99 beside loops at nice 19, of that alone: $(quotient "$(percentile nice 0.99)" "$(percentile alone 0.99)")"
target "the machine busy, with jobs" "$(busy jobs)" '>=' 0.95
target "p99 beside jobs, of that alone" "$(quotient "$(percentile jobs 0.99)" "$(percentile alone 0.99)")" '<=' 1.05
finish
