#!/bin/bash
# Are bags of tasks done when they were promised, and how much of the idle CPU does an endless one get?
# Arguments name the parts to run. HOSTS is how many hosts of each trace to take.
# shellcheck disable=SC2317 # The parts are called by name.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq python3
real=(smd-1min bitbrains-rnd-2013-07 bitbrains-rnd-2013-08 google2011-machines)
need_data tools/make-office "${real[@]/#/data/traces/}"
hosts=${HOSTS:-4}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$OGIVE_DATA/tools/make-office" "$work/office"
"$OGIVE_DATA/tools/make-office" "$work/office-off" --off 0.5

field() {
    jq "$1 * 1000 | round / 1000" <<<"$report"
}

# promise TRACE HOSTS [OPTION]
promise() {
    local what
    report=$(ogive-sim finish "$1" --hosts "$2" --json "${@:3}")
    what="$(basename "$1") ${3:-}"
    target "$what: met, of $(field .promises)" "$(field .met)" '>=' 0.94
    target "$what: promised over true (likely $(field .likely))" "$(field .promised)" '<=' 1.25
}

# The Bitbrains VMs are small, so more of them make a pool.
promises() {
    local trace
    promise "$work/office" "$hosts"
    promise "$work/office-off" "$hosts"
    promise "$work/office" "$hosts" --rivals
    for trace in "${real[@]}"; do
        promise "$OGIVE_DATA/data/traces/$trace" "$([[ $trace == bitbrains* ]] && echo $((6 * hosts)) || echo "$hosts")"
    done
}

harvest() {
    local trace name
    for trace in "$work"/office{,-off} "$OGIVE_DATA/data/traces/smd-1min"; do
        name=$(basename "$trace")
        report=$(ogive-sim harvest "$trace" --hosts "$hosts" --task 1h --json)
        target "$name 1h: finished (when_idle $(field .when_idle.finished))" "$(field .ogive.finished)" '>=' 0.85
        report=$(ogive-sim harvest "$trace" --hosts "$hosts" --task 8h --json)
        target "$name 8h: finished" "$(field .ogive.finished)" '>=' "$(field .when_idle.finished)"
        target "$name 8h: wasted" "$(field .ogive.wasted)" '<=' "$(field '.when_idle.wasted / 2')"
    done
}

report=
[ $# -gt 0 ] || set -- promises harvest
for part; do
    [ "$part" = promises ] || [ "$part" = harvest ] || die "no part '$part'; there are: promises harvest"
    "$part"
done
finish
