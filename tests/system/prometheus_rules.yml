# For `promtool test rules`. Each alert fires for what is wrong, and not for its healthy look-alike.
rule_files:
  - ../../config/prometheus-rules.yml
evaluation_interval: 1m

tests:
  # One daemon dies after ten minutes, and the metrics of both vanish after thirty.
  - interval: 1m
    input_series:
      - series: jobherald_heartbeat_timestamp_seconds{instance="dead"}
        values: 0+60x10 600+0x19 stale
      - series: jobherald_heartbeat_timestamp_seconds{instance="live"}
        values: -30+60x30 stale
    alert_rule_test:
      - {alertname: JobheraldDown, eval_time: 13m, exp_alerts: []}
      - alertname: JobheraldDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: dead, severity: critical}
            exp_annotations:
              summary: jobherald on dead has stopped, or cannot write its database
              description: Nobody may hear of failed jobs. Run systemctl status jobherald.
      - {alertname: JobheraldMetricsAbsent, eval_time: 35m, exp_alerts: []}
      - alertname: JobheraldMetricsAbsent
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus has no metrics of jobherald
              description: Check node_exporter, and that metrics_file is in its textfile directory.

  # A fault that lasts fires, and one of three minutes does not.
  - interval: 1m
    input_series:
      - series: jobherald_healthy{instance="lasting"}
        values: 0+0x20
      - series: jobherald_healthy{instance="brief"}
        values: 1+0x17 0+0x2
      - series: jobherald_last_reload_successful{instance="lasting"}
        values: 0+0x20
      - series: jobherald_last_reload_successful{instance="brief"}
        values: 1+0x17 0+0x2
      - series: jobherald_watch_healthy{watch="lasting"}
        values: 0+0x20
      - series: jobherald_watch_healthy{watch="brief"}
        values: 1+0x17 0+0x2
      - series: jobherald_destination_blocked{destination="lasting"}
        values: 1+0x20
      - series: jobherald_destination_blocked{destination="brief"}
        values: 0+0x17 1+0x2
      - series: jobherald_queue_oldest_age_seconds{destination="lasting"}
        values: 1000+0x20
      - series: jobherald_queue_oldest_age_seconds{destination="brief"}
        values: 30+0x17 1000+0x2
    alert_rule_test:
      - alertname: JobheraldUnhealthy
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: lasting, severity: warning}
            exp_annotations:
              summary: jobherald on lasting is not healthy
              description: jobherald status names the problem and its remedy.
      - alertname: JobheraldReloadFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: lasting, severity: warning}
            exp_annotations:
              summary: jobherald on lasting still runs with its old settings
              description: jobherald check shows the mistake in the new ones.
      - alertname: JobheraldWatchUnhealthy
        eval_time: 20m
        exp_alerts:
          - exp_labels: {watch: lasting, severity: critical}
            exp_annotations:
              summary: The watch lasting is unreadable or stale
              description: Its jobs may end unseen. Check the collector, and run jobherald status.
      - alertname: JobheraldDestinationBlocked
        eval_time: 20m
        exp_alerts:
          - exp_labels: {destination: lasting, severity: critical}
            exp_annotations:
              summary: The destination lasting refuses every message
              description: Its URL or token may have been revoked. Run jobherald status.
      - alertname: JobheraldQueueOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {destination: lasting, severity: warning}
            exp_annotations:
              summary: An alert has waited over 15 minutes for lasting
              description: jobherald queue shows what waits, and the last answer.

  # Only a new loss fires, and only for an hour.
  - interval: 1m
    input_series:
      - series: jobherald_deliveries_total{destination="new", outcome="given_up"}
        values: 0+0x5 1+0x80
      - series: jobherald_deliveries_total{destination="old", outcome="given_up"}
        values: 7+0x86
      - series: jobherald_deliveries_total{destination="old", outcome="sent"}
        values: 0+1x86
    alert_rule_test:
      - alertname: JobheraldAlertsGivenUp
        eval_time: 10m
        exp_alerts:
          - exp_labels: {destination: new, outcome: given_up, severity: warning}
            exp_annotations:
              summary: Alerts to new were given up in the last hour
              description: Fix the destination, and then run jobherald queue retry.
      - {alertname: JobheraldAlertsGivenUp, eval_time: 80m, exp_alerts: []}

  # After five hours, a cause that was never seen fails 500 jobs at once. The other clusters always
  # fail much, have few jobs, end many jobs as planned, or have no past.
  - interval: 1m
    input_series:
      - series: jobherald_jobs_ended_total{cluster="outage", partition="p", outcome="completed", cause="(none)"}
        values: 0+10x330
      - series: jobherald_jobs_ended_total{cluster="outage", partition="p", outcome="failed", cause="(none)"}
        values: 0+1x330
      - series: jobherald_jobs_ended_total{cluster="outage", partition="p", outcome="failed", cause="disk_full"}
        values: _x300 500+0x30
      - series: jobherald_jobs_ended_total{cluster="always", partition="p", outcome="completed", cause="(none)"}
        values: 0+10x330
      - series: jobherald_jobs_ended_total{cluster="always", partition="p", outcome="failed", cause="(none)"}
        values: 0+10x330
      - series: jobherald_jobs_ended_total{cluster="small", partition="p", outcome="completed", cause="(none)"}
        values: 0+1x260 260+0x69
      - series: jobherald_jobs_ended_total{cluster="small", partition="p", outcome="failed", cause="(none)"}
        values: 0+0x299 10+0x30
      - series: jobherald_jobs_ended_total{cluster="chains", partition="p", outcome="completed", cause="(none)"}
        values: 0+10x330
      - series: jobherald_jobs_ended_total{cluster="chains", partition="p", outcome="failed", cause="(none)"}
        values: 0+0x330
      - series: jobherald_jobs_ended_total{cluster="chains", partition="p", outcome="failed", cause="planned"}
        values: _x300 500+0x30
      - series: jobherald_jobs_ended_total{cluster="new", partition="p", outcome="failed", cause="(none)"}
        values: _x300 0+10x30
    alert_rule_test:
      - {alertname: JobheraldFailureRateHigh, eval_time: 295m, exp_alerts: []}
      - alertname: JobheraldFailureRateHigh
        eval_time: 320m
        exp_alerts:
          - exp_labels: {cluster: outage, severity: warning}
            exp_annotations:
              summary: Far more jobs than usual are failing on outage
              description: jobherald report --since 1h --by cause shows why.
