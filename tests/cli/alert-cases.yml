# For `promtool test rules`. sda is healthy and sdb idle; each other disk has one fault.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'iotrail_errors_total{instance="a", device="sda", op="write"}', values: 0x20}
      - {series: 'iotrail_errors_total{instance="a", device="sda", op="passthrough"}', values: 0+1x20}
      - {series: 'iotrail_errors_total{instance="a", device="failing", op="write"}', values: 0x15 1x5}
      - {series: 'iotrail_requests_in_flight{instance="a", device="sda"}', values: 4x20}
      - {series: 'iotrail_requests_in_flight{instance="a", device="sdb"}', values: 0x20}
      - {series: 'iotrail_requests_in_flight{instance="a", device="hung"}', values: 4x20}
      - {series: 'iotrail_requests_total{instance="a", device="sda", op="read"}', values: 0x20}
      - {series: 'iotrail_requests_total{instance="a", device="sda", op="write"}', values: 0+100x20}
      - {series: 'iotrail_requests_total{instance="a", device="sdb", op="write"}', values: 7x20}
      - {series: 'iotrail_requests_total{instance="a", device="hung", op="write"}', values: 7x20}
      - {series: 'iotrail_request_duration_seconds_bucket{instance="a", device="sda", op="write", le="0.065536"}', values: 0+100x20}
      - {series: 'iotrail_request_duration_seconds_bucket{instance="a", device="sda", op="write", le="+Inf"}', values: 0+100x20}
      - {series: 'iotrail_request_duration_seconds_bucket{instance="a", device="slow", op="write", le="0.131072"}', values: 0+90x20}
      - {series: 'iotrail_request_duration_seconds_bucket{instance="a", device="slow", op="write", le="+Inf"}', values: 0+100x20}
      - {series: 'iotrail_lost_total{instance="a", reason="unmatched"}', values: 0x20}
      - {series: 'iotrail_lost_total{instance="a", reason="series_limit"}', values: 0+1x20}
    promql_expr_test:
      - expr: count without (instance, severity, alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DiskErrors", device="failing", op="write"}', value: 1}
          - {labels: '{alertname="DiskStalled", device="hung"}', value: 1}
          - {labels: '{alertname="DiskSlow", device="slow", op="write"}', value: 1}
          - {labels: '{alertname="DiskMetricsIncomplete", reason="series_limit"}', value: 1}
  # Of the culprits, only "sudden" and "steady" have cost much lately. Host b is newly scraped.
  - interval: 1m
    input_series:
      - {series: 'iotrail_stall_min_seconds{instance="a"}', values: 0.05x20}
      - {series: 'iotrail_stall_seconds_total{instance="a", culprit="old"}', values: 900x20}
      - {series: 'iotrail_stall_seconds_total{instance="a", culprit="mild"}', values: 900+0.5x20}
      - {series: 'iotrail_stall_seconds_total{instance="a", culprit="steady"}', values: 900+2x20}
      - {series: 'iotrail_stall_seconds_total{instance="a", culprit="sudden"}', values: _x18 8x2}
      - {series: 'iotrail_stall_min_seconds{instance="b"}', values: _x18 0.05x2}
      - {series: 'iotrail_stall_seconds_total{instance="b", culprit="old"}', values: _x18 900x2}
      - {series: 'iotrail_stall_oldest_pending_seconds{instance="a"}', values: 2x20}
      - {series: 'iotrail_stall_oldest_pending_seconds{instance="b"}', values: 0+60x20}
      - {series: 'iotrail_stall_facts_lost_total{instance="a"}', values: 3x20}
      - {series: 'iotrail_stall_facts_lost_total{instance="b"}', values: 0+1x20}
    promql_expr_test:
      - expr: count without (severity, alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="StorageStalls", instance="a", culprit="steady"}', value: 1}
          - {labels: '{alertname="StorageStalls", instance="a", culprit="sudden"}', value: 1}
          - {labels: '{alertname="StorageCallHangs", instance="b"}', value: 1}
          - {labels: '{alertname="StallsIncomplete", instance="b"}', value: 1}
