#!/bin/bash
# The aggregation paper's evaluation on the two traces that have CPU and memory, with the daemons' defaults.
# Arguments go to `ogive-sim backtest`.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
traces=(bitbrains-rnd-2013-08 google2011-jobs)
need_data "${traces[@]/#/data/traces/}"
seeds=3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# worst FIGURE: Ogive's lowest over the seeds, rounded down.
worst() {
    jq -s --arg figure "$1" 'map(.methods.ogive[$figure]) | min | (. * 10000 | floor) / 10000' <<<"$runs"
}

show_first_seed() {
    local row='%-8s %9s %9s %9s %9s %13s %8s %8s %10s\n'
    # shellcheck disable=SC2059
    {
        printf "$row" method accuracy coverage 'acc@100%' 'cov@100%' B/announcement saving signed +queries
        jq -rs '.[0] | . as $run | .methods | to_entries[] | .value as $m | [.key,
                ($m.accuracy, $m.coverage, $m.accuracy_at_100, $m.coverage_at_100 | . * 1000 | round / 1000),
                ($m.announced_bytes / $run.announcements | round),
                ($m.saving, $m.saving_signed, $m.saving_with_queries | . * 1000 | round / 1000)] | .[]' <<<"$runs" |
            xargs printf "$row"
    }
}

# show_queries TITLE < RUN: what a request costs Ogive, when it is for every host and when it is for one.
show_queries() {
    jq -rs --arg title "$1" 'def to(n): . * n | round / n; .[0] | .requests as $n | .announcements as $sent | .methods.ogive
        | "\($title): accuracy \(.accuracy | to(1e4)), coverage \(.coverage | to(1e4)), \(.announced_bytes / $sent | round) B an announcement",
          ({every_host: ., one_host, one_host_blind} | to_entries[] | .key as $kind | .value
           | "  \($kind): \(.sites_asked / $n | to(100)) sites, \(.hosts_asked / $n | to(10)) hosts,"
             + " \((.query_bytes + .query_signature_bytes) / $n | round) B to gateways,"
             + " \(.host_query_bytes / $n | round) B inside sites; saves \(.saving_with_queries | to(1000))")'
}

# by_size TRACE: the same hosts in ten sites, from the smallest to the largest, so that sites differ.
by_size() {
    local folder=$OGIVE_DATA/data/traces/$1
    mkdir "$work/$1"
    ln -s "$(realpath "$folder")"/usage.csv* "$work/$1"
    tail -n +2 "$folder/nodes.csv" | sort -t, -k2,2g -k3,3g | awk -v header="$(head -n 1 "$folder/nodes.csv")" \
        '{ row[NR] = $0 } END { print header ",site"; for (i = 1; i <= NR; i++) print row[i] ",s" int(10 * (i - 1) / NR) }' \
        >"$work/$1/nodes.csv"
    echo "$work/$1"
}

for trace in "${traces[@]}"; do
    runs=$(for seed in $(seq $seeds); do
        ogive-sim backtest "$OGIVE_DATA/data/traces/$trace" --seed "$seed" --json "$@" || exit
    done)
    echo "$trace, seed 1; the targets take the worst of $seeds seeds"
    show_first_seed
    show_queries "$trace" <<<"$runs"
    ogive-sim backtest "$OGIVE_DATA/data/traces/$trace" --json "$@" --max-groups 1 | show_queries "$trace, one group"
    ogive-sim backtest "$OGIVE_DATA/data/traces/$trace" --json "$@" --group-gain 0 | show_queries "$trace, unmerged"
    target "$trace: accuracy" "$(worst accuracy)" '>=' 0.985
    target "$trace: coverage" "$(worst coverage)" '>=' 0.85
    target "$trace: AHDM's bytes saved, queries aside" "$(worst saving)" '>=' 0.95
done
unlike=$(by_size "${traces[0]}")
ogive-sim backtest "$unlike" --json "$@" | show_queries "${traces[0]}, sites by size"
ogive-sim backtest "$unlike" --json "$@" --max-groups 1 | show_queries "${traces[0]}, sites by size, one group"
ogive-sim backtest "$unlike" --json "$@" --group-gain 0 | show_queries "${traces[0]}, sites by size, unmerged"
finish
