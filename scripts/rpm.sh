#!/bin/bash
# rpm.sh FOLDER VERSION-RELEASE: makes the four .rpm files from the programs in $BIN. It needs no root.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(realpath -m "$1") version=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Only a machine that rpm manages can tell whether the spec's BuildRequires are met, and the programs are built.
rpmbuild -bb --build-in-place --nodeps deploy/rpm/ogive.spec --define "_topdir $work" --define "_dbpath $work/db" \
    --define "ogive_bin $BIN" --define "ogive_version ${version%-*}" --define "ogive_release ${version##*-}" \
    --define "ogive_lists $work/lists" --define 'debug_package %{nil}' --define '_build_id_links none' \
    >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
mkdir -p "$out"
rm -f "$out"/ogive*.rpm
mv "$work"/RPMS/*/*.rpm "$out"
ls "$out"/*.rpm
