groups:
  - name: fleetmem
    rules:
      - alert: FleetmemNodeDown
        expr: up{job="fleetmem"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The node does not answer."
          fix: "Start `fleetmem serve`, or renew the scrape token."

      - alert: FleetmemLinkLagging
        expr: fleetmem_link_lag_seconds > 300
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "No catch-up with {{ $labels.address }} for over 5 minutes."
          fix: "Run `fleetmem doctor` on this node."

      - alert: FleetmemLinkRefused
        expr: fleetmem_link_refused == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.address }} has another key, or refuses this node."
          fix: "Run `fleetmem doctor` on this node."

      - alert: FleetmemWritesUnsent
        expr: fleetmem_pending_frames > 0 and on (instance) fleetmem_link_up == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Writes here have too few copies, and a link is down."
          fix: "Run `fleetmem sync`."

      - alert: FleetmemQuorumFailing
        expr: increase(fleetmem_quorum_failures_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Writes are saved, but too few nodes confirm them."
          fix: "Start the members that `fleetmem status` shows as down."

      - alert: FleetmemQuorumDisagrees
        expr: fleetmem_link_quorum_disagrees == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.address }} has other quorum settings."
          fix: "Give all members the same --quorum-writes and each other as --quorum-peers."

      - alert: FleetmemReadsHeldBack
        expr: increase(fleetmem_guard_verdicts_total{verdict=~"WAIT_FOR_PEER|DEFER_DECISION"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Fresh reads end in {{ $labels.verdict }}."
          fix: "Mend the link, or allow stale reads with `fleetmem policy set fallback`."

      - alert: FleetmemStaleReadDiverged
        expr: fleetmem_obligations{state="diverged"} > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "An agent read stale data that has since changed."
          fix: "Run `fleetmem obligations`."

      - alert: FleetmemEdgeNearRetention
        expr: fleetmem_edge_silence_seconds > on (instance) group_left 0.8 * fleetmem_retention_seconds
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.peer }} has been away for most of the retention window."
          fix: "Run `fleetmem sync` there, or `fleetmem revoke` here."

      - alert: FleetmemClockSkew
        expr: abs(fleetmem_link_clock_lead_seconds) > 60
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The clock of {{ $labels.address }} is over a minute from this one."
          fix: "Turn on NTP on both."

      - alert: FleetmemEmbedderFailing
        expr: fleetmem_embedder_failing == 1 and fleetmem_embedding_queue_depth > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The embedder fails, and records wait for it."
          fix: "Run `fleetmem doctor` on this node."

      - alert: FleetmemDiskLow
        expr: fleetmem_disk_free_bytes < fleetmem_database_bytes + 64 * 1024 * 1024
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The disk has no room for a snapshot."
          fix: "Free some space."

      - alert: FleetmemSlowCalls
        expr: histogram_quantile(0.99, sum by (instance, operation, le) (rate(fleetmem_call_duration_seconds_bucket{operation=~"remember|recall"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of {{ $labels.operation }} calls take more than a second."
          fix: "Run `fleetmem doctor`, and check the load on the disk."

      - alert: FleetmemBackupFailing
        expr: fleetmem_backup_failing == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Backups fail or are overdue."
          fix: "Run `fleetmem doctor` on this node."
