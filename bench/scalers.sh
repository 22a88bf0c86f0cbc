#!/bin/bash
# The scalers on NASA's web server, and on series that had no part in their design.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
traces=(google2011-jobs google2011-machines bitbrains-rnd-2013-08)
need_data data/rates/nasa-http.csv data/requests/alibaba2017-batch.csv data/requests/alibaba2023-gpu-pods.csv \
    "${traces[@]/#/data/traces/}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# arrivals FILE FROM: rows a minute, from that second on.
arrivals() {
    awk -F, -v from="$2" 'BEGIN { print "time,requests" } NR > 1 && $1 > from { n[m = int($1 / 60)]++; if (m > last) last = m }
        END { for (m = int(from / 60); m <= last; m++) print m * 60 "," n[m] + 0 }' "$OGIVE_DATA/data/requests/$1"
}

# summed TRACE: the cores in use on all its nodes, taken for requests.
summed() {
    local folder=$OGIVE_DATA/data/traces/$1
    zcat -f "$folder"/usage.csv* | awk -F, 'BEGIN { print "time,requests" } FNR == 1 { next }
        NR == FNR { cores[$1] = $2; next } { sum[$1] += cores[$2] * $3 } END { for (t in sum) print t "," sum[t] }' \
        "$folder/nodes.csv" -
}

# judge NAME FILE
judge() {
    ogive-sim scale "$2" --json >"$work/counts.json"
    ogive-sim scale "$2" --json --max-cpu 2 --only={threshold,hpa_tuned,predictive,ogive} >"$work/sizes.json"
    jq -s '.[0] * {methods: (.[1].methods | del(.threshold) | with_entries(.key += "_resizing")),
        resizing_foresight_core_hours: .[1].foresight_core_hours}' "$work"/{counts,sizes}.json >"$work/result.json"
    jq -r --arg name "$1" '"\($name): \(.judged_minutes) minutes judged; with foresight \(.foresight_core_hours | round) core-hours,"
        + " or \(.resizing_foresight_core_hours | round) by resizing"' \
        "$work/result.json"
    jq -r '.methods | to_entries[] | [.key, (.value | .violations * 100, .core_hours, .changes, .starts,
        (.core_hours_at_1pct, .core_hours_at_threshold | if . then round else "-" end))] | @tsv' "$work/result.json" |
        awk '{ printf "  %-19s %6.2f%% violations %6.0f core-hours %6d changes %6d starts; at 1%%: %6s; at threshold'\''s: %6s\n", $1, $2, $3, $4, $5, $6, $7 }'
    echo "  hpa_tuned: $(figure hpa_tuned.default | jq -c .)"
    target "$1: core-hours over hpa_tuned's at 1%" "$(over ogive.core_hours_at_1pct hpa_tuned.core_hours_at_1pct)" '<=' 0.95
    target "$1: at 1%, with resizing over without" "$(over ogive_resizing.core_hours_at_1pct ogive.core_hours_at_1pct)" '<=' 1
    target "$1: violations with resizing, when asked for 1%" "$(quotient "$(figure ogive_resizing.violations)" 1 4)" '<=' 0.02
    target "$1: violations when asked for 1%" "$(quotient "$(figure ogive.violations)" 1 4)" '<=' 0.02
}

figure() {
    jq ".methods.$1" "$work/result.json"
}

over() {
    quotient "$(figure "$1")" "$(figure "$2")" 3
}

judge nasa-http "$OGIVE_DATA/data/rates/nasa-http.csv"
target "nasa-http: over threshold's, at its violations" "$(over ogive.core_hours_at_threshold threshold.core_hours)" '<=' 0.9
target "nasa-http: over threshold's at 1%" "$(over ogive.core_hours_at_1pct threshold.core_hours_at_1pct)" '<=' 0.9

arrivals alibaba2017-batch.csv 0 >"$work/rates.csv"
judge alibaba2017-batch "$work/rates.csv"
# Before day 115 a pod arrives only every few days.
arrivals alibaba2023-gpu-pods.csv $((115 * 86400)) >"$work/rates.csv"
judge alibaba2023-gpu-pods "$work/rates.csv"
for trace in "${traces[@]}"; do
    summed "$trace" >"$work/rates.csv"
    judge "$trace" "$work/rates.csv"
done
finish
