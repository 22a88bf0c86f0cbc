# ogive service apply service.yaml. docs/reference/formats.md has every key.
name: web
command: [python3, -m, http.server, $(PORT), --bind, 127.0.0.1]  # Leave out --bind to serve other machines.
cpu: 100m
memory: 64Mi
replicas: {min: 2, max: 10}
max_cpu: 500m     # Each may grow to this, which meets a rise sooner than a new one could.
latency: 200ms    # The target for the 95th percentile.
health:
  path: /
# Without this, or `ogive service report`, it scales on CPU.
# metrics:
#   path: /metrics
#   requests: http_requests_total
#   latency: http_request_duration_seconds
