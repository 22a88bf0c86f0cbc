#!/bin/bash
# The queue's order on a job log beside EASY backfill, and how soon real daemons fill a freed slot.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive ogive-sim jq python3
need_data data/requests/kth-sp2-first.swf tools/score-queue

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
score=$OGIVE_DATA/tools/score-queue

ratio() {
    quotient "$(jq ".$1" <<<"$ours")" "$(jq ".$1" <<<"$easy")"
}

# The load is raised or lowered by bringing the submissions closer together or further apart.
for load in 0.8 0.9 1.1 1.2 1; do
    awk -v load="$load" '!/^;/ && NF { $2 = int($2 / load) } 1' "$OGIVE_DATA/data/requests/kth-sp2-first.swf" >"$work/log.swf"
    easy=$("$score" "$work/log.swf" --method easy)
    ours=$(ogive-sim queue "$work/log.swf" | "$score" "$work/log.swf")
    echo "load times $load: slowdown $(ratio slowdown), mean wait $(ratio wait), wide jobs' wait $(ratio wide_wait)" \
        "and longest wait $(ratio longest_wait) times EASY's"
done
echo "EASY:  $easy"
echo "Ogive: $ours"
target "slowdown, in times of EASY's" "$(ratio slowdown)" '<=' 0.7
target "wide jobs' wait, in times of EASY's" "$(ratio wide_wait)" '<=' 1.5
target "longest wait, in times of EASY's" "$(ratio longest_wait)" '<=' 1.5

describe_machine
users=${QUEUE_USERS:-1000}
short=$(python3 "$(dirname "$0")/refill.py" 10 10)
long=$(python3 "$(dirname "$0")/refill.py" "$users" 100)
echo "100 jobs of 10 users waiting: $short"
echo "$((100 * users)) jobs of $users users waiting: $long"
target "time to fill a freed slot, long queue over short" \
    "$(quotient "$(jq .median_ms <<<"$long")" "$(jq .median_ms <<<"$short")")" '<=' 2
finish
