# Alert rules for Reknock, scraped as job="reknock". See docs/monitoring.md.
#
# Gauges are the same on every node, so they take max. Counters are per node, so they take sum.
groups:
  - name: reknock-server # what Reknock cannot tell anyone by itself
    rules:
      - alert: ReknockDown
        expr: absent(up{job="reknock"} == 1)
        for: 2m
        labels: { severity: page }
        annotations: { summary: No Reknock node answers a scrape. }
      # A node that has lost its store cannot check a named token, and refuses the scrape.
      - alert: ReknockNodeDown
        expr: up{job="reknock"} == 0
        for: 2m
        labels: { severity: ticket }
        annotations: { summary: "{{ $labels.instance }} is down, or cannot reach its store." }
      - alert: ReknockStoreDown
        expr: reknock_store_up == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.instance }} cannot reach its store." }
      - alert: ReknockCommitsSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(reknock_commit_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "One commit in a hundred takes {{ $labels.instance }} over a second." }
      - alert: ReknockVacuumHeldBack
        expr: max by (job) (reknock_vacuum_held_back_seconds) > 600
        labels: { severity: ticket }
        annotations: { summary: A transaction has held back vacuum for ten minutes. Reknock's log names it. }
      - alert: ReknockConnectorDown
        expr: reknock_connector_up == 0
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: "Connector {{ $labels.connector }} is down on {{ $labels.instance }}. See: reknock connector list" }
      - alert: ReknockSourceStalled
        expr: max by (job, source) (reknock_source_up) == 0 or max by (job, source) (reknock_source_oldest_age_seconds) > 300
        for: 2m
        labels: { severity: page }
        annotations: { summary: "Source {{ $labels.source }} is not being drained. See: reknock source list" }
      - alert: ReknockMessagesSetAside
        expr: max by (job, source) (reknock_source_set_aside) > 0
        labels: { severity: ticket }
        annotations: { summary: "Source {{ $labels.source }} holds messages that could not be published." }

  - name: reknock-queues
    rules:
      # Reknock's own alerts, with each queue's thresholds.
      - alert: ReknockAlert
        expr: max by (job, queue, rule) (max_over_time(reknock_alert_firing[5m])) > 0
        labels: { severity: page }
        annotations: { summary: "{{ $labels.rule }} for {{ $labels.queue }}. See: reknock alert list" }
      - alert: ReknockDeliveriesExpire
        expr: sum by (job, queue) (increase(reknock_finished_total{state="expired"}[15m])) > 0
        labels: { severity: ticket }
        annotations: { summary: "Deliveries of queue {{ $labels.queue }} have missed their deadlines." }
      - alert: ReknockDLQGrows
        expr: sum by (job, queue) (increase(reknock_dlq_entered_total[15m])) > 10
        labels: { severity: ticket }
        annotations: { summary: "Over ten deliveries of queue {{ $labels.queue }} have died in a quarter of an hour." }
      - alert: ReknockLeasesLost
        expr: sum by (job, queue) (increase(reknock_lease_expiries_total[15m])) > 10
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "Workers of queue {{ $labels.queue }} keep dying, or outlast their leases." }
