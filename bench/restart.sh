#!/bin/bash
# How soon the hosts are back at a gateway that was killed, beside the first release, which it builds from the history.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=bench/common.sh
. "$here/common.sh"
need_programs ogive-sim jq git
hosts=${HOSTS:-10000}
release=${RELEASE_DIR:-$here/../build/release}
describe_machine

if [ ! -d "$release" ]; then
    mkdir -p "$release.new"
    git -C "$here/.." archive 9eb2a85 | tar -x -C "$release.new" || die "this checkout lacks the release's commit"
    mv "$release.new" "$release"
fi
MAKEFLAGS='' make -s -C "$release" >/dev/null || die "the release does not build"

# measure NAME PROGRAM: sets $figures. A failed request fails the run, but leaves figures to judge.
measure() {
    figures=$("$2" load --hosts "$hosts" --only match --for 1s --restart --json) || [ -n "$figures" ] || die "$2 failed"
    jq -r --arg name "$1" '.hosts as $n | .outage_seconds as $out | .phases.restart
        | def each: .cpu_seconds / $n * 1e4 | round / 10;
        "\($name): first match after \($out) s, all hosts after \($out + .seconds | round) s, \(.per_s | round) matches/s meanwhile;"
        + " CPU for each host: gateway \(.gateway | each) ms, hosts \(.hosts | each) ms"' <<<"$figures"
}

seconds='.outage_seconds + .phases.restart.seconds'
measure release "$release/build/bin/ogive-sim"
before=$(jq "$seconds" <<<"$figures")
measure now ogive-sim
target "$hosts hosts back, of the release's time" "$(quotient "$(jq "$seconds" <<<"$figures")" "$before")" '<=' 0.333
target "matches a second meanwhile" "$(jq '.phases.restart.per_s | round' <<<"$figures")" '>=' 1000
target "requests that failed" "$(jq .errors <<<"$figures")" '<=' 0
finish
