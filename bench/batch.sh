#!/bin/bash
# The batch planners on the paper's ranges, how their plans fare when tasks do not take as long as was estimated, and
# how planning time grows.
set -euo pipefail
# shellcheck source=bench/common.sh
. "$(dirname "$0")/common.sh"
need_programs ogive-sim jq
traces=data/traces
need_data $traces/{google2011-machines,bitbrains-rnd-2013-08}

runs=$(for seed in 1 2 3 4 5; do ogive-sim batch --seed "$seed" --json; done | jq -sc 'map(del(.methods[].plan))')
echo "3,000 tasks on 1,000 hosts, means of 5 seeds; no plan ends before $(jq 'map(.lower_bound) | add / length * 10 | round / 10' <<<"$runs")"
for method in work_queue longest_first minmin minmin_sorted morc ogive; do
    jq -r --arg m "$method" 'map(.methods[$m]) | [(map(.makespan), map(.speedup), map(.utilisation), map(.seconds * 1000)) | add / length] | @tsv' <<<"$runs" |
        awk -v m="$method" '{ printf "%-14s makespan %.1f  speedup %.0f  utilisation %.3f  planning %.1f ms\n", m, $1, $2, $3, $4 }'
done

worst() {
    jq "map(.methods | $1) | max * 1000 | round / 1000" <<<"$runs"
}
target "makespan over longest_first's, worst seed" "$(worst '.ogive.makespan / .longest_first.makespan')" '<=' 0.999
target "makespan over minmin's, worst seed" "$(worst '.ogive.makespan / .minmin.makespan')" '<=' 0.999
target "makespan over morc's, worst seed" "$(worst '.ogive.makespan / .morc.makespan')" '<=' 0.999
target "planning time over minmin's, worst seed" "$(worst '.ogive.seconds / .minmin.seconds')" '<=' 0.1

# carried_out TITLE ARGUMENT...: the makespans of plans that were run, as means of 5 seeds.
carried_out() {
    local ran seed method
    ran=$(for method in work_queue longest_first morc ogive; do
        for seed in 1 2 3 4 5; do ogive-sim batch --seed "$seed" --only $method --json "${@:2}"; done
    done | jq -sc 'map(.methods | to_entries[]) | group_by(.key) | map({(.[0].key): (map(.value.ran) as $runs
        | [("fixed", "pooled", "helping") as $way | {($way): ($runs | map(.[$way]) | add / length * 10 | round / 10)}] | add)}) | add')
    echo "$1: $ran"
    target "$1: the default over the best other" \
        "$(jq '.ogive.helping / ([del(.ogive)[][]] | min) * 1000 | round / 1000' <<<"$ran")" '<=' 1.1
}
for error in 0% 10% 30% 60%; do
    carried_out "estimates off by $error" --error $error
done
carried_out "30 tasks a lane, off by 30%" --draw-hosts 100 --error 30%
carried_out "Google's owners" --trace "$OGIVE_DATA/$traces/google2011-machines"
carried_out "Bitbrains' owners" --trace "$OGIVE_DATA/$traces/bitbrains-rnd-2013-08"

seconds() {
    for seed in 1 2 3 4 5; do
        ogive-sim batch --seed "$seed" --draw-tasks "$1" --draw-hosts "$2" --only ogive --json | jq .methods.ogive.seconds
    done | jq -s 'add / length * 1000 | round / 1000'
}
small=$(seconds 10000 1000)
large=$(seconds 100000 10000)
echo "10,000 tasks on 1,000 hosts plan in $small s; 100,000 on 10,000 in $large s"
target "time for ten times the tasks and hosts" "$(jq -n "$large / $small * 10 | round / 10")" '<=' 15
finish
