#!/bin/bash
# Do quotes hold on real traces, and how much of what was free do they offer? Arguments name the parts to run.
# shellcheck disable=SC2317 # The parts are called by name.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq python3
bitbrains="bitbrains-rnd-2013-08"
need_data tools/{score-quotes,make-office} data/traces/{"$bitbrains",google2011-machines,google2011-jobs,bitbrains-rnd-2013-07,smd-1min}
traces=$OGIVE_DATA/data/traces
work=$(mktemp -d)
quotes=$work/quotes
trap 'rm -rf "$work"' EXIT

# score TRACE RESOURCE DURATION FROM: prints the kept share and the yield of $quotes.
score() {
    "$OGIVE_DATA/tools/score-quotes" "$traces/$1" --resource "$2" --for "$3" --from "$4" <"$quotes" |
        jq -r '"\(.kept) \(.yield)"'
}

note() {
    printf '%-6s %-58s %s\n' "" "$1" "$2"
}

# alone TRACE RESOURCE DURATION LEAST_KEPT RECIPE_YIELD. A quote does not depend on --from, so one run serves all.
alone() {
    local what="$1 $2 $3" kept yield
    ogive-sim quotes "$traces/$1" --resource "$2" --for "$3" --from 3d >"$quotes"
    read -r kept yield < <(score "$1" "$2" "$3" 7d)
    target "$what: kept" "$kept" '>=' "$4"
    target "$what: yield" "$yield" '>=' "$(awk "BEGIN { print $5 - 0.02 }")"
    read -r kept yield < <(score "$1" "$2" "$3" 5d)
    target "$what from day 5: kept (yield $yield)" "$kept" '>=' "$4"
    if [ "$3" = 4h ]; then
        note "$what from day 3: kept, yield" "$(score "$1" "$2" "$3" 3d)"
    fi
}

# Each trace and resource, with the recipe's published yields at 1 h, 4 h and 24 h.
series=(
    "$bitbrains cpu 0.83 0.83 0.86"
    "$bitbrains memory 0.84 0.81 0.82"
    "google2011-machines cpu 0.76 0.79 0.78"
    "google2011-jobs cpu 0.88 0.88 0.84"
    "google2011-jobs memory 0.95 0.95 0.93"
)

single_resources() {
    local row trace resource hour four day
    for row in "${series[@]}"; do
        read -r trace resource hour four day <<<"$row"
        alone "$trace" "$resource" 1h 0.94 "$hour"
        alone "$trace" "$resource" 4h 0.94 "$four"
        alone "$trace" "$resource" 24h 0.90 "$day"
    done
}

baselines() {
    local row trace resource method
    for row in "${series[@]}"; do
        read -r trace resource _ <<<"$row"
        for method in recipe histogram; do
            ogive-sim quotes "$traces/$trace" --resource "$resource" --method "$method" >"$quotes"
            note "$trace $resource 4h, $method: kept, yield" "$(score "$trace" "$resource" 4h 7d)"
        done
    done
}

# figures FIELD...: a line of `ogive-sim promises --json`, with those fields of each row.
figures() {
    jq -r 'to_entries | map(.key + " " + ([.value[$ARGS.positional[]] | (. // 0) * 1000 | round / 1000]
        | map(tostring) | join("/"))) | join("  ")' --args "$@"
}

together() {
    local trace report terms
    for trace in $bitbrains google2011-jobs google2011-machines; do
        report=$(ogive-sim promises "$traces/$trace" --json)
        note "$trace: kept/yield/busiest/worst hours" "$(figures kept yield kept_busiest kept_worst_hours <<<"$report")"
        note "$trace: worst tenth of hosts/worst host" "$(figures kept_worst_hosts kept_worst_host <<<"$report")"
        jq -e .together <<<"$report" >/dev/null || continue
        target "$trace together: kept" "$(jq '.together.kept * 1e4 | floor / 1e4' <<<"$report")" '>=' 0.94
        target "$trace together: share of weaker yield" \
            "$(jq '.together.yield / ([.cpu.yield, .memory.yield] | min) * 1e4 | floor / 1e4' <<<"$report")" '>=' 0.9
        target "$trace mirrored: kept" "$(jq '.mirrored.kept * 1e4 | floor / 1e4' <<<"$report")" '>=' 0.94
        note "$trace together: yield by resource" "$(jq -c .together.yield_by_resource <<<"$report")"
        # Every five hours goes round the clock at a fifth of the cost.
        for terms in --availability={90,99,100}% --confidence={90,99}%; do
            note "$trace $terms: kept/yield" "$(ogive-sim promises "$traces/$trace" "$terms" --every 5h --json | figures kept yield)"
        done
    done
}

stacked() {
    local trace report
    for trace in $bitbrains google2011-jobs google2011-machines; do
        report=$(ogive-sim promises "$traces/$trace" --stacked --every 3h --json)
        note "$trace stacked: kept/yield" "$(figures kept yield <<<"$report")"
        target "$trace stacked: kept" "$(jq '.all.kept * 1e4 | floor / 1e4' <<<"$report")" '>=' 0.94
    done
}

# A host borrows its site's errors, so a small site has less to go on.
small_sites() {
    local trace hosts size
    for trace in google2011-jobs google2011-machines $bitbrains; do
        hosts=$(($(wc -l <"$traces/$trace/nodes.csv") - 1))
        for size in 1 5; do
            note "$trace, sites of $size: kept/yield/worst tenth" \
                "$(ogive-sim promises "$traces/$trace" --sites $((hosts / size)) --json | figures kept yield kept_worst_hosts)"
        done
    done
}

# These had no part in choosing the constants.
unseen() {
    local trace
    for trace in smd-1min bitbrains-rnd-2013-07; do
        note "$trace from day 21: kept/yield/worst tenth/worst" \
            "$(ogive-sim promises "$traces/$trace" --from 21d --json | figures kept yield kept_worst_hosts kept_worst_host)"
    done
}

# judge FOLDER DURATION FROM GAPS LEAST_KEPT LEAST_YIELD [OPTION]: the option is --pooled or --lead=TIME.
judge() {
    local what kept yield pooled=()
    what="$(basename "$1") $2 ${7:-}"
    [ "${7:-}" != --pooled ] || pooled=(--pooled)
    read -r kept yield < <(ogive-sim quotes "$1" --for "$2" --from "$3" "${@:7}" |
        "$OGIVE_DATA/tools/score-quotes" "$1" --for "$2" --from "$3" --gaps "$4" "${pooled[@]}" | jq -r '"\(.kept) \(.yield)"')
    target "$what: kept" "$kept" '>=' "$5"
    target "$what: yield" "$yield" '>=' "$6"
}

# The last office had no part in choosing the constants.
week() {
    local office
    "$OGIVE_DATA/tools/make-office" "$work/office"
    "$OGIVE_DATA/tools/make-office" "$work/office-off" --off 0.5
    "$OGIVE_DATA/tools/make-office" "$work/office-other" --arrive 7.5 --leave 16 --weekend 4 5 --seed 11
    for office in "$work"/office{,-off,-other}; do
        judge "$office" 4h 21d off 0.94 0.78
        judge "$office" 10h 21d off 0.94 0.75
        judge "$office" 24h 21d off 0.93 0.70
        judge "$office" 4h 21d off 0.94 0 --lead=12h
        judge "$office" 8h 21d off 0.94 0.80 --pooled
    done
    judge "$traces/smd-1min" 4h 21d skip 0.92 0.74
    judge "$traces/smd-1min" 4h 21d skip 0.94 0 --lead=12h
}

pools() {
    local row
    for row in "smd-1min 21d" "bitbrains-rnd-2013-07 21d" "$bitbrains 7d" "google2011-machines 7d" "google2011-jobs 7d"; do
        judge "$traces/${row% *}" 8h "${row#* }" skip 0.94 0.80 --pooled
    done
}

parts=(week pools single_resources together stacked small_sites unseen baselines)
[ $# -gt 0 ] || set -- "${parts[@]}"
for part; do
    [[ " ${parts[*]} " == *" $part "* ]] || die "no part '$part'; there are: ${parts[*]}"
    "$part"
done
finish
