# /etc/ogive/cnagent.yaml: the agent on each host. `cnagent --help` lists every key.
# Settings behind "#" are optional. Relative paths start at this file's folder.
site: a
#name: n1                       # The short host name by default. The certificate must agree.
gateways: [gw1.example.org]     # HOST[:PORT]. With several, it fails over to the next.

tls:                            # ogive pki issue a/host/n1 --out cnagent
  certificate: cnagent.crt
  key: cnagent.key
  ca: ca.crt
  crl: ca.crl

#state_dir: /var/lib/ogive/cnagent

#labels:                        # For `ogive match --label rack=r1`.
#  rack: r1

#reserve:                       # Never offered, and left out of the history.
#  cpu: 500m
#  memory: 1Gi

#owner:                         # When the machine is its owner's. `cnagent pause` takes it back at any time.
#  hours: ["Mon-Fri 18:00-08:00", "Sat-Sun"]   # In local time. By default it is always open.
#  groups: [adm]                # Its members may pause it, besides root and whoever is at the console.
#  console: true                # With jobs enabled, these four are the defaults.
#  battery: true
#  memory_pressure: 10%
#  move_after: 10m

#probe:
#  disk: /var/tmp               # Disk is offered only under a path that is named here.
#  network_speed: 10Gbit        # For drivers that do not tell it, such as virtio.

#hardware_type: r650            # These four are for `--policy energy`.
#speed: 1
#idle_watts: 100
#peak_watts: 300

#confidence: 95%                # The share of leases that must be kept when the host is filled to its quote.
#max_lease: 7d

#http:
#  listen: 0.0.0.0:7409         # For /metrics and /healthz; off unless it is set.
