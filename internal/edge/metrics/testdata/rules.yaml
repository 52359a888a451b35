# For promtool test rules. Two nodes see one incident, and then both go away.
rule_files: [../../../../monitoring/prometheus-rules.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="reknock", instance="a"}', values: 1x20 0x20 }
      - { series: 'up{job="reknock", instance="b"}', values: 1x10 0x30 }
      - { series: 'reknock_alert_firing{job="reknock", instance="a", queue="sms", rule="dlq_age"}', values: 1x5 stale }
      - { series: 'reknock_alert_firing{job="reknock", instance="b", queue="sms", rule="dlq_age"}', values: 1x5 stale }
      - { series: 'reknock_dlq_entered_total{job="reknock", instance="a", queue="sms"}', values: 0x5 6x15 }
      - { series: 'reknock_dlq_entered_total{job="reknock", instance="b", queue="sms"}', values: 0x5 6x15 }
      - { series: 'reknock_lease_expiries_total{job="reknock", instance="a", queue="sms"}', values: 0x5 1x15 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - { labels: '{alertname="ReknockAlert"}', value: 1 }
          - { labels: '{alertname="ReknockDLQGrows"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="ReknockDown"}', value: 1 }
          - { labels: '{alertname="ReknockNodeDown"}', value: 2 }
