#!/bin/bash
# Whether groups earn their bytes: all that BIC finds, those that route better, and one, on four real traces.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
traces=(bitbrains-rnd-2013-07 bitbrains-rnd-2013-08 google2011-jobs smd-1min)
need_data "${traces[@]/#/data/traces/}"

# compare TITLE ARGUMENT...: means over the traces, each of which has its own seed.
compare() {
    local seed=${SEED:-10} trace runs
    runs=$(for trace in "${traces[@]}"; do
        ogive-sim announce --trace "$OGIVE_DATA/data/traces/$trace" --on-change --regroup 30s --for 2h --json \
            --seed $((++seed)) "${@:2}" | jq -c --arg trace "$trace" '.methods | to_entries[] | .value + {method: .key, $trace}'
    done | jq -s 'def mean(figure): map(.[figure]) | add / length;
        . + (group_by(.method) | map({method: .[0].method, trace: "mean"}
            + ([("groups", "whole_bytes", "bytes_per_day", "wrong_first", "sites_asked", "hidden") as $figure
                | {($figure): mean($figure)}] | add)))')
    echo "$1"
    jq -r '.[] | [.trace, .method, .groups, .whole_bytes, .bytes_per_day / 1000, 100 * .wrong_first, .sites_asked] | @tsv' <<<"$runs" |
        awk '{ printf "  %-22s %-10s %4.1f groups %5.0f B %4.0f kB a day  wrong first %5.2f%%  %.3f sites asked\n", $1, $2, $3, $4, $5, $6, $7 }'
    runs=$(jq 'map(select(.trace == "mean") | {(.method): .}) | add' <<<"$runs")
    target "$1: requests whose hosts were hidden" "$(jq .ogive.hidden <<<"$runs")" '<=' 0
    target "$1: bytes, as a share of unmerged" "$(jq '.ogive.whole_bytes / .unmerged.whole_bytes * 100 | ceil / 100' <<<"$runs")" '<=' 1
    target "$1: points more of wrong first choices" \
        "$(jq '(.ogive.wrong_first - .unmerged.wrong_first) * 1000 | round / 10' <<<"$runs")" '<=' 1
}

compare "30 sites of 3 hosts" --sites 30 --hosts 3 --requests 500
compare "10 sites of 20 hosts" --sites 10 --hosts 20 --requests 1000
compare "4 sites of 100 hosts" --sites 4 --hosts 100 --requests 2000
finish
