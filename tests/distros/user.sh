#!/bin/sh
# What someone who is not root does with the archive, on a machine with nothing installed. bare.sh runs it.
set -u
# shellcheck source=tests/distros/expect.sh
. /check/expect.sh

tar -xzf /check/ogive-*.tar.gz
mv ogive-* 'my tools'
tools="$HOME/my tools"
PATH=$tools/bin:$PATH

expect "the system" "$(/lib64/libc.so.6 | head -n 1) $(id -u)" 'version 2\.28\. 1000$'
for program in ogive ogive-sim ogive-kube cnagent gnaggd snschedd; do
    expect "$program starts" "$("$program" --version 2>&1)" "^$program [0-9.]+\$"
done
expect "libraries without a licence, of which SQLite needs none" "$(for folder in "$tools"/share/doc/ogive/libraries/*; do
    [ "$(find "$folder" -type f -size +0 | wc -l)" -ge 2 ] || basename "$folder"
done)" '^libsqlite$'

# As after `module load`, with another build of a library that Ogive uses.
mkdir modules
echo broken >modules/libssl.so.3
LD_LIBRARY_PATH=$HOME/modules ogive up --listen 127.0.0.1
expect "a job" "$(ogive run -- id -un 2>&1)" '^ann$'
expect "its environment" "$(ogive run -- env 2>&1 | grep -e ^LD_ -e lib/ogive -e ^HOME= | cut -d= -f1)" '^HOME$'
echo in >given
ogive run --in given --out made -- sh -c 'tr a-z A-Z <given >made'
expect "its result" "$(cat made)" '^IN$'
expect "doctor" "$(ogive doctor >&2 && echo passes)" '^passes$'

# shellcheck disable=SC2046 # The line is a command.
set -- $(ogive invite host n1)
"$@" --dir "$HOME/n1" --run >n1.log 2>&1 &
eventually ogive match --memory 64Mi --label host=n1
expect "a job on a host that joined" "$(ogive run --label host=n1 -- echo there 2>&1)" '^there$'

# schedule NAME PORT LINE: starts a scheduler with that line in its config.
schedule() {
    printf '%s\n' "site: $1" "name: s" "plain_tcp: true" "listen: 127.0.0.1:$2" "state_dir: $HOME/$1" \
        "announcement_log: $HOME/$1.announcements" "$3" >"$1.yaml"
    snschedd --config "$1.yaml" 2>"$1.log" &
}

# try_store CERTIFICATE N: one scheduler takes another's HTTPS for an S3 store. That needs libmicrohttpd, GnuTLS and libcurl.
try_store() {
    schedule "store$2" "700$2" "http: {listen: '127.0.0.1:800$2', tls: {certificate: /check/$1.crt, key: /check/$1.key}}"
    eventually grep -q 'serving https' "store$2.log"
    schedule "$1" "701$2" "files: {store: 's3://jobs/a', s3: {endpoint: 'https://localhost:800$2', access_key: a, secret_file: given}}"
    eventually grep -q 'file store' "$1.log"
}

try_store trusted 1
expect "a store that the system trusts" "$(cat trusted.log)" 'in the bucket jobs with 404'
try_store unknown 2
expect "one that it does not" "$(cat unknown.log)" 'self-signed certificate'

ogive down
conclude
