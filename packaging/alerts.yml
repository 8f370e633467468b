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

  # These need `iotrail watch --listen`.
  - name: iotrail-stalls
    rules:
      # A series appears with its first stall, which increase() would miss.
      - record: iotrail:stall_seconds:increase5m
        expr: |
          (iotrail_stall_seconds_total - iotrail_stall_seconds_total offset 5m >= 0
            or iotrail_stall_seconds_total)
          and on (instance) iotrail_stall_min_seconds offset 5m

      - alert: StorageStalls
        expr: iotrail:stall_seconds:increase5m > 5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }} on {{ $labels.instance }} has stalled for {{ $value | humanizeDuration }} in 5 minutes: {{ $labels.reason }}, {{ $labels.culprit }}"

      - alert: StorageCallHangs
        expr: iotrail_stall_oldest_pending_seconds > 60
        labels:
          severity: critical
        annotations:
          summary: "A call on {{ $labels.instance }} has hung for {{ $value | humanizeDuration }}; `journalctl -u iotrail-watch` says why"

      - alert: StallsIncomplete
        expr: increase(iotrail_stall_facts_lost_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "iotrail on {{ $labels.instance }} may have missed a stall"
