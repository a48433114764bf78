# For `promtool test rules`: every alert fires on a node in trouble, and none on a healthy one.
rule_files:
  - ../../../deploy/prometheus/alerts.yml

tests:
  - interval: 1m
    input_series:
      - { series: 'up{instance="well",job="fleetmem"}', values: 1x70 }
      - { series: 'fleetmem_link_lag_seconds{instance="well"}', values: 20x70 }
      - { series: 'fleetmem_link_refused{instance="well"}', values: 0x70 }
      - { series: 'fleetmem_pending_frames{instance="well"}', values: 1x70 }
      - { series: 'fleetmem_link_up{instance="well",address="hub"}', values: 1x70 }
      - { series: 'fleetmem_quorum_failures_total{instance="well"}', values: 4x70 }
      - { series: 'fleetmem_link_quorum_disagrees{instance="well"}', values: 0x70 }
      - { series: 'fleetmem_guard_verdicts_total{instance="well",verdict="DEFER_DECISION"}', values: 2x70 }
      - { series: 'fleetmem_obligations{instance="well",state="diverged"}', values: 0x70 }
      - { series: 'fleetmem_edge_silence_seconds{instance="well",peer="edge"}', values: 20x70 }
      - { series: 'fleetmem_retention_seconds{instance="well"}', values: 1000x70 }
      - { series: 'fleetmem_link_clock_lead_seconds{instance="well"}', values: 1x70 }
      - { series: 'fleetmem_embedder_failing{instance="well"}', values: 0x70 }
      - { series: 'fleetmem_embedding_queue_depth{instance="well"}', values: 5x70 }
      - { series: 'fleetmem_disk_free_bytes{instance="well"}', values: 9000000000x70 }
      - { series: 'fleetmem_database_bytes{instance="well"}', values: 5000x70 }
      - { series: 'fleetmem_call_duration_seconds_bucket{instance="well",operation="recall",le="0.5"}', values: 0+9x70 }
      - { series: 'fleetmem_call_duration_seconds_bucket{instance="well",operation="recall",le="5"}', values: 0+9x70 }
      - {
          series: 'fleetmem_call_duration_seconds_bucket{instance="well",operation="recall",le="+Inf"}',
          values: 0+9x70,
        }
      - { series: 'up{instance="ill",job="fleetmem"}', values: 0x70 }
      - { series: 'fleetmem_link_lag_seconds{instance="ill"}', values: 0+60x70 }
      - { series: 'fleetmem_link_refused{instance="ill"}', values: 1x70 }
      - { series: 'fleetmem_pending_frames{instance="ill"}', values: 3x70 }
      - { series: 'fleetmem_link_up{instance="ill",address="hub"}', values: 0x70 }
      - { series: 'fleetmem_quorum_failures_total{instance="ill"}', values: 0+1x70 }
      - { series: 'fleetmem_link_quorum_disagrees{instance="ill"}', values: 1x70 }
      - { series: 'fleetmem_guard_verdicts_total{instance="ill",verdict="DEFER_DECISION"}', values: 0+1x70 }
      - { series: 'fleetmem_obligations{instance="ill",state="diverged"}', values: 1x70 }
      - { series: 'fleetmem_edge_silence_seconds{instance="ill",peer="edge"}', values: 900x70 }
      - { series: 'fleetmem_retention_seconds{instance="ill"}', values: 1000x70 }
      - { series: 'fleetmem_link_clock_lead_seconds{instance="ill"}', values: -90x70 }
      - { series: 'fleetmem_embedder_failing{instance="ill"}', values: 1x70 }
      - { series: 'fleetmem_embedding_queue_depth{instance="ill"}', values: 5x70 }
      - { series: 'fleetmem_disk_free_bytes{instance="ill"}', values: 1000x70 }
      - { series: 'fleetmem_database_bytes{instance="ill"}', values: 5000x70 }
      - { series: 'fleetmem_call_duration_seconds_bucket{instance="ill",operation="recall",le="0.5"}', values: 0x70 }
      - { series: 'fleetmem_call_duration_seconds_bucket{instance="ill",operation="recall",le="5"}', values: 0+9x70 }
      - { series: 'fleetmem_call_duration_seconds_bucket{instance="ill",operation="recall",le="+Inf"}', values: 0+9x70 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - { labels: '{instance="ill"}', value: 13 }
