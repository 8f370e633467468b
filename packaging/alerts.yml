# Example rules for the metrics of `iotrail metrics`. The limits suit SSDs; raise them for disks.
groups:
  - name: iotrail
    rules:
      - alert: DiskErrors
        expr: sum by (instance, device, op) (increase(iotrail_errors_total{op=~"read|write|flush"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is failing {{ $labels.op }} requests"

      # A request is counted when it completes, so a disk that hangs shows in no histogram.
      - alert: DiskStalled
        expr: |
          min_over_time(iotrail_requests_in_flight[2m]) > 0
            unless on (instance, device) increase(iotrail_requests_total[2m]) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} holds requests and completes none"

      - alert: DiskSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, device, op, le) (
            rate(iotrail_request_duration_seconds_bucket{op=~"read|write|flush"}[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "1% of {{ $labels.op }} requests to {{ $labels.device }} on {{ $labels.instance }} take over 100 ms"

      - alert: DiskMetricsIncomplete
        expr: increase(iotrail_lost_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "iotrail on {{ $labels.instance }} is not counting every request ({{ $labels.reason }})"
