# /etc/ogive/snschedd.yaml: a site's scheduler. `snschedd --help` lists every key.
# Settings behind "#" are optional. Relative paths start at this file's folder.
site: a
name: sn1
#listen: 0.0.0.0:7420           # "[::]:7420" takes IPv6 too.
#peers: [sn1.b.example.org]     # Other schedulers. It is enough that one end lists the other.
#links: {b: 10Gbit}             # Bandwidth to other sites, for input of tasks with deadlines. One end lists each.

tls:                            # ogive pki issue a/scheduler/sn1 --out snschedd
  certificate: snschedd.crt
  key: snschedd.key
  ca: ca.crt
  crl: ca.crl
#  peers:                       # Other organisations' CAs, each trusted only for the sites named.
#    - {ca: partner-ca.crt, sites: [b, c]}

#issuer:                        # For `ogive invite` and `ogive revoke`: ogive pki issuer a
#  certificate: snschedd.issuer.crt
#  key: snschedd.issuer.key
#access:
#  shared: [lab]                # Sites whose people may connect here, and whose admins run this site too.

#state_dir: /var/lib/ogive/snschedd
#announcement_log: /var/log/ogive/snschedd-announcements.log
#activity_log: /var/log/ogive/snschedd-activity.log    # Who did what; off unless it is set.

#files:                         # Jobs' inputs, results and output.
#  dir: /srv/ogive/files        # By default in state_dir.
#  quota: 100Gi                 # For each user.

#http:
#  listen: 127.0.0.1:7421       # Beyond loopback it needs http.tls.certificate and http.tls.key.
#  tokens: tokens.yaml          # ogive token issue ada --role admin
