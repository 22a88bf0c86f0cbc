#!/bin/bash
# inside.sh ROOT: enters the root, and makes each of $GOALS in its /src.
# check.sh gives it mount and PID namespaces of its own, so that no mount or process is left behind.
set -euo pipefail
[ $$ = 1 ] || { echo "inside.sh is for check.sh to run" >&2 && exit 2; }

mount --bind "$1" "$1"
cd "$1"
find tmp -mindepth 1 -delete
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
mount -t tmpfs tmpfs dev/shm
# Jobs use user namespaces, which the kernel does not allow in a chroot.
pivot_root . mnt
umount --lazy /mnt

ldconfig
cd /src
make --keep-going deps all
status=0
for goal in $GOALS; do
    make --keep-going deps "$goal" || status=1
done
exit $status
