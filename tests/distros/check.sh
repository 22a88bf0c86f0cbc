#!/bin/bash
# check.sh FOLDER [DISTRO...]: builds and tests a copy of this tree in a root of each distribution, or of those named.
# The roots stay in FOLDER with what was built in them, so a later run compiles only what has changed.
#
#   GOALS         what to make there (demo check-c check-cli)
#   PYTEST_FLAGS  as for make check-cli
set -euo pipefail

# A row is the command that makes a root with make, umount and a package manager. It is given the root's folder.
declare -A distros=(
    [debian13]="mmdebstrap --quiet --variant=apt --include=make,mount trixie"
)

tree=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$PATH:/usr/sbin:/sbin

make_root() {
    local name=$1 root=$2 command
    read -ra command <<<"${distros[$name]}"
    echo "distros: making a root of $name"
    rm -rf "$root.new"
    "${command[@]}" "$root.new"
    mv "$root.new" "$root"
}

check() {
    local root=$1
    cp /etc/hosts /etc/resolv.conf "$root/etc/" &&
        rsync --recursive --links --perms --checksum --delete --exclude=/build --exclude=/.git \
            --exclude=__pycache__ "$tree/" "$root/src" &&
        env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 ${http_proxy:+"http_proxy=$http_proxy"} \
            WERROR=1 CFLAGS='-O2 -g1' GOALS="${GOALS:-demo check-c check-cli}" PYTEST_FLAGS="${PYTEST_FLAGS:-}" \
            unshare --mount --pid --kill-child "$root/src/tests/distros/inside.sh" "$root"
}

[ $# -gt 0 ] || { echo "usage: check.sh FOLDER [DISTRO...]" >&2 && exit 2; }
[ "$(id -u)" = 0 ] || exec sudo --preserve-env=GOALS,PYTEST_FLAGS,http_proxy "$0" "$@"
mkdir -p "$1"
folder=$(realpath "$1")
shift
[ $# -gt 0 ] || set -- "${!distros[@]}"
for name in "$@"; do
    [ -n "${distros[$name]:-}" ] || { echo "distros: $name is not one of: ${!distros[*]}" >&2 && exit 2; }
done

status=0
for name in "$@"; do
    started=$SECONDS verdict=passed
    [ -d "$folder/$name" ] || make_root "$name" "$folder/$name"
    check "$folder/$name" || verdict=FAILED status=1
    echo "distros: $name $verdict after $((SECONDS - started)) s"
done
exit $status
