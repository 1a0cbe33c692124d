# Prometheus rules for a job named `pubgate`. docs/operations.md says what to do about each.
groups:
  - name: pubgate
    rules:
      - alert: PubgateReplicaDown
        expr: up{job="pubgate"} == 0
        for: 5m
        labels: { severity: warning }
      - alert: PubgateRequestsFailing
        expr: |
          sum by (instance) (rate(pubgate_requests_total{status=~"500|503", route!="/readyz"}[5m]))
            / sum by (instance) (rate(pubgate_requests_total{route!~"/readyz|/healthz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
      - alert: PubgateStoreFailing
        expr: |
          sum by (instance) (rate(pubgate_store_calls_total{outcome=~"failed|timeout"}[5m]))
            / sum by (instance) (rate(pubgate_store_calls_total[5m])) > 0.2
        for: 5m
        labels: { severity: critical }
      - alert: PubgateStoreLostAWrite
        expr: increase(pubgate_store_regressions_total[1h]) > 0
        labels: { severity: critical }
      - alert: PubgateObjectDamaged
        expr: increase(pubgate_retirements_total{reason="retire_damaged"}[1h]) > 0
        labels: { severity: warning }
      - alert: PubgateContentsDiverge
        expr: increase(pubgate_publications_total{outcome="diverged"}[1h]) > 0
        labels: { severity: warning }
      - alert: PubgateCatalogsRefused
        expr: increase(pubgate_publications_total{outcome="refused"}[1h]) > 0
        labels: { severity: warning }
      - alert: PubgateBusy
        expr: sum by (instance) (rate(pubgate_requests_total{status="429"}[5m])) > 0.1
        for: 15m
        labels: { severity: warning }
      - alert: PubgateWarmingFails
        expr: increase(pubgate_warm_failures_total[1h]) > 0
        for: 2h
        labels: { severity: warning }
      - alert: PubgateClockSkewed
        expr: abs(pubgate_clock_skew_seconds) > 15
        for: 30m
        labels: { severity: warning }
      - alert: PubgateAuditLinesDropped
        expr: increase(pubgate_log_lines_dropped_total{kind="audit"}[10m]) > 0
        labels: { severity: warning }
      - alert: PubgateCollectorStalled
        # Until a fleet's first collection, the time counts from its first replica's start.
        expr: |
          time() - (max(max_over_time(pubgate_gc_finished_timestamp_seconds[1d]) > 0)
            or min(min_over_time(pubgate_start_timestamp_seconds[1d]))) > 6 * 3600
        for: 2h
        labels: { severity: warning }
