# /etc/ogive/gnaggd.yaml: a site's gateway. `gnaggd --help` lists every key.
# Settings behind "#" are optional. Relative paths start at this file's folder.
site: a
name: gw1
schedulers: [sn1.example.org]   # HOST[:PORT]. It announces to each.
#listen: 0.0.0.0:7410           # "[::]:7410" takes IPv6 too.

tls:                            # ogive pki issue a/gateway/gw1 --out gnaggd
  certificate: gnaggd.crt
  key: gnaggd.key
  ca: ca.crt
  crl: ca.crl
#  peers:                       # It checks who signed a request, so it needs the same CAs as the scheduler.
#    - {ca: partner-ca.crt, sites: [b, c]}

#announcement_log: /var/log/ogive/gnaggd-announcements.log
#activity_log: /var/log/ogive/gnaggd-activity.log    # Who did what; off unless it is set.
#policy: spread                 # Or pack, forecast, energy, suitability.

#cache:                         # Inputs on their way to this site's hosts.
#  dir: /var/cache/ogive/gnaggd
#  size: 20Gi

#quotas:                        # The most that may be leased here at once.
#  - {who: "*@*", cpu: 64, memory: 256Gi}       # Each user without a row.
#  - {who: ada@a, cpu: 512, gpus: 8}
#  - {who: b, cpu: 128, leases: 100}            # All users of site b together.

#http:
#  listen: 127.0.0.1:7419       # For /metrics and /healthz.

#shares:                        # How a full site is divided between those who queue for it. The rest have 1.
#  b: 0.5
#  ada@a: 2
