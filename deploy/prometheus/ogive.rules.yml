# Alert rules for Ogive. They need only the schedulers and the gateways to be scraped.
groups:
  - name: ogive
    rules:
      - alert: OgiveDaemonDown
        expr: up{job=~"ogive.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer"

      - alert: OgiveDaemonUnhealthy
        expr: ogive_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.daemon }} at {{ $labels.instance }} cannot do its work; its /healthz says why"

      - alert: OgiveSiteSilent
        expr: max by (site, origin) (ogive_site_reachable) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Site {{ $labels.origin }} cannot be reached from site {{ $labels.site }}"

      - alert: OgiveLinkMissing
        expr: ogive_links_missing{daemon!="cnagent"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.daemon }} at {{ $labels.instance }} lacks {{ $value }} of its configured links"

      - alert: OgiveHostsLost
        expr: sum by (site) (ogive_hosts{state="lost"}) / sum by (site) (ogive_hosts) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} has lost {{ $value | humanizePercentage }} of its hosts"

      # The gateway has already allowed for bad luck.
      - alert: OgivePromisesSlipping
        expr: max by (site) (ogive_alerts{alert="promises_slipping"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} breaks more promises than its confidence allows; see ogive audit"

      - alert: OgiveCertificateExpiring
        expr: sum by (site, severity) (ogive_alerts{alert="certificate_expiring", daemon!="cnagent"}) > 0
        annotations:
          summary: "Certificates that expire soon at site {{ $labels.site }}: {{ $value }}; ogive status names them"

      - alert: OgiveDiskFull
        expr: sum by (site, severity) (ogive_alerts{alert="disk_full", daemon!="cnagent"}) > 0
        for: 2m
        annotations:
          summary: "Disks that are full or nearly at site {{ $labels.site }}: {{ $value }}; ogive status names them"

      - alert: OgiveStateDamaged
        expr: sum by (site, severity) (ogive_alerts{alert="state_damaged", daemon!="cnagent"}) > 0
        annotations:
          summary: "Daemons at site {{ $labels.site }} that found their state damaged: {{ $value }}; ogive status names them"

      # A refusal is an answer, and no failure.
      - alert: OgiveRequestsFailing
        expr: >-
          sum by (site) (rate(ogive_requests_total{daemon="snschedd", op=~"match|lease|renew|submit", outcome="failed"}[10m]))
          / sum by (site) (rate(ogive_requests_total{daemon="snschedd", op=~"match|lease|renew|submit"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests at site {{ $labels.site }} fail"

      - alert: OgiveRequestsSlow
        expr: >-
          histogram_quantile(0.9, sum by (site, le)
          (rate(ogive_request_duration_seconds_bucket{daemon="snschedd", op=~"match|lease"}[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the matches and leases at site {{ $labels.site }} take more than a second"
