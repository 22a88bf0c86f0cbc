# For `promtool test rules`. Each rule is quiet at first, then fires, and only for what it should.
rule_files: [../../deploy/prometheus/ogive.rules.yml]

tests:
  - name: another job's target is none of ours
    interval: 1m
    input_series:
      - series: 'up{job="ogive-gnaggd", instance="g:7419"}'
        values: 1x4 0x9
      - series: 'up{job="node", instance="g:9100"}'
        values: 0x14
    alert_rule_test:
      - {alertname: OgiveDaemonDown, eval_time: 6m, exp_alerts: []}
      - alertname: OgiveDaemonDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: ogive-gnaggd, instance: "g:7419"}
            exp_annotations:
              summary: "ogive-gnaggd at g:7419 does not answer"

  - name: a start is no fault
    interval: 1m
    input_series:
      - series: 'ogive_healthy{daemon="gnaggd", instance="g"}'
        values: 0 0 1x2 0x9
    alert_rule_test:
      - {alertname: OgiveDaemonUnhealthy, eval_time: 9m, exp_alerts: []}
      - alertname: OgiveDaemonUnhealthy
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, daemon: gnaggd, instance: g}
            exp_annotations:
              summary: "gnaggd at g cannot do its work; its /healthz says why"

  - name: one gateway of two is enough
    interval: 1m
    input_series:
      - series: 'ogive_site_reachable{site="a", origin="b", gateway="g1"}'
        values: 0x14
      - series: 'ogive_site_reachable{site="a", origin="b", gateway="g2"}'
        values: 1x4 0x9
    alert_rule_test:
      - {alertname: OgiveSiteSilent, eval_time: 6m, exp_alerts: []}
      - alertname: OgiveSiteSilent
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, site: a, origin: b}
            exp_annotations:
              summary: "Site b cannot be reached from site a"

  - name: agents are left to their gateway
    interval: 1m
    input_series:
      - series: 'ogive_links_missing{daemon="snschedd", instance="s"}'
        values: 2x20
      - series: 'ogive_links_missing{daemon="cnagent", instance="n"}'
        values: 1x20
    alert_rule_test:
      - {alertname: OgiveLinkMissing, eval_time: 9m, exp_alerts: []}
      - alertname: OgiveLinkMissing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, daemon: snschedd, instance: s}
            exp_annotations:
              summary: "snschedd at s lacks 2 of its configured links"

  - name: one host of a hundred is not many
    interval: 1m
    input_series:
      - series: 'ogive_hosts{site="a", state="up"}'
        values: 99x14 80x19
      - series: 'ogive_hosts{site="a", state="lost"}'
        values: 1x14 20x19
    alert_rule_test:
      - {alertname: OgiveHostsLost, eval_time: 24m, exp_alerts: []}
      - alertname: OgiveHostsLost
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, site: a}
            exp_annotations:
              summary: "Site a has lost 20% of its hosts"

  - name: promises
    interval: 1m
    input_series:
      - series: 'ogive_alerts{site="a", alert="promises_slipping", severity="warning"}'
        values: 0x4 1x20
      - series: 'ogive_alerts{site="b", alert="hosts_lost", severity="warning"}'
        values: 1x25
    alert_rule_test:
      - {alertname: OgivePromisesSlipping, eval_time: 19m, exp_alerts: []}
      - alertname: OgivePromisesSlipping
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, site: a}
            exp_annotations:
              summary: "Site a breaks more promises than its confidence allows; see ogive audit"

  - name: a host counts once, at its gateway
    interval: 1m
    input_series:
      - series: 'ogive_alerts{daemon="gnaggd", site="a", alert="certificate_expiring", severity="critical"}'
        values: 0x4 3x4
      - series: 'ogive_alerts{daemon="cnagent", site="a", alert="certificate_expiring", severity="critical"}'
        values: 0x4 1x4
    alert_rule_test:
      - {alertname: OgiveCertificateExpiring, eval_time: 4m, exp_alerts: []}
      - alertname: OgiveCertificateExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, site: a}
            exp_annotations:
              summary: "Certificates that expire soon at site a: 3; ogive status names them"

  - name: the severity is the daemon's
    interval: 1m
    input_series:
      - series: 'ogive_alerts{daemon="snschedd", site="a", alert="disk_full", severity="warning"}'
        values: 0x4 1x9
      - series: 'ogive_alerts{daemon="snschedd", site="a", alert="disk_full", severity="critical"}'
        values: 0x14
    alert_rule_test:
      - {alertname: OgiveDiskFull, eval_time: 6m, exp_alerts: []}
      - alertname: OgiveDiskFull
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, site: a}
            exp_annotations:
              summary: "Disks that are full or nearly at site a: 1; ogive status names them"

  - name: damaged state
    interval: 1m
    input_series:
      - series: 'ogive_alerts{daemon="gnaggd", site="a", alert="state_damaged", severity="critical"}'
        values: 0x4 1x9
    alert_rule_test:
      - {alertname: OgiveStateDamaged, eval_time: 4m, exp_alerts: []}
      - alertname: OgiveStateDamaged
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, site: a}
            exp_annotations:
              summary: "Daemons at site a that found their state damaged: 1; ogive status names them"

  - name: refusals are no failures
    interval: 1m
    input_series:
      - series: 'ogive_requests_total{daemon="snschedd", site="a", op="lease", outcome="done"}'
        values: 0+75x30
      - series: 'ogive_requests_total{daemon="snschedd", site="a", op="lease", outcome="failed"}'
        values: 0+25x30
      - series: 'ogive_requests_total{daemon="snschedd", site="b", op="lease", outcome="refused"}'
        values: 0+100x30
      - series: 'ogive_requests_total{daemon="snschedd", site="b", op="lease", outcome="failed"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: OgiveRequestsFailing, eval_time: 9m, exp_alerts: []}
      - alertname: OgiveRequestsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, site: a}
            exp_annotations:
              summary: "25% of the requests at site a fail"

  - name: long polls are slow by design
    interval: 1m
    input_series:
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="match", le="1"}'
        values: 0+100x20 2050+50x30
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="match", le="3"}'
        values: 0+100x51
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="match", le="+Inf"}'
        values: 0+100x51
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="read", le="1"}'
        values: 0x51
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="read", le="3"}'
        values: 0+900x51
      - series: 'ogive_request_duration_seconds_bucket{daemon="snschedd", site="a", op="read", le="+Inf"}'
        values: 0+900x51
    alert_rule_test:
      - {alertname: OgiveRequestsSlow, eval_time: 20m, exp_alerts: []}
      - alertname: OgiveRequestsSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, site: a}
            exp_annotations:
              summary: "Over a tenth of the matches and leases at site a take more than a second"
