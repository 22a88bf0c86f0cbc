# An inventory for `ogive init`. Keys behind "#" are optional; docs/operator/deployment.md explains each.
domain: example.org             # Added to names without a dot.
jobs: true                      # Otherwise hosts grant leases, but run nothing.
#https: true                    # Otherwise schedulers serve the API and the dashboard on loopback only.

sites:
  - name: a
    schedulers: [head1, head2]  # Those after the first are standbys.
    gateways: [head1, head2]
    hosts:
      - n[001-096]
      - names: gpu[1-4]
        labels: {rack: r2}
        cnagent:                # Any key of cnagent.yaml.
          reserve: {cpu: 2, memory: 8Gi}
    admins: [ada]
    users: [bob, carol]
#   viewers: [dashboard]
#   jobs_from: [x]              # Other sites whose users may run jobs here; by default those of this file.
#   gnaggd:
#     quotas:
#       - {who: "*@*", cpu: 64}

#peers:                         # Other organisations.
#  - sites: [x]
#    ca: partner-ca.crt
#    schedulers: [head.partner.example]
