# Prometheus rules for the metrics in jobherald's metrics_file. Name this file, or a copy of it,
# under rule_files in prometheus.yml.
groups:
  - name: jobherald
    rules:
      - alert: JobheraldMetricsAbsent
        expr: absent(jobherald_heartbeat_timestamp_seconds)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no metrics of jobherald
          description: Check node_exporter, and that metrics_file is in its textfile directory.

      # The file outlives the daemon, so its other metrics go on saying that all is well.
      - alert: JobheraldDown
        expr: time() - jobherald_heartbeat_timestamp_seconds > 180
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: jobherald on {{ $labels.instance }} has stopped, or cannot write its database
          description: Nobody may hear of failed jobs. Run systemctl status jobherald.

      - alert: JobheraldUnhealthy
        expr: jobherald_healthy == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: jobherald on {{ $labels.instance }} is not healthy
          description: jobherald status names the problem and its remedy.

      - alert: JobheraldQueueOld
        expr: jobherald_queue_oldest_age_seconds > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An alert has waited over 15 minutes for {{ $labels.destination }}
          description: jobherald queue shows what waits, and the last answer.

      - alert: JobheraldDestinationBlocked
        expr: jobherald_destination_blocked == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The destination {{ $labels.destination }} refuses every message
          description: Its URL or token may have been revoked. Run jobherald status.

      - alert: JobheraldAlertsGivenUp
        expr: increase(jobherald_deliveries_total{outcome="given_up"}[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: Alerts to {{ $labels.destination }} were given up in the last hour
          description: Fix the destination, and then run jobherald queue retry.

      - alert: JobheraldWatchUnhealthy
        expr: jobherald_watch_healthy == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The watch {{ $labels.watch }} is unreadable or stale
          description: Its jobs may end unseen. Check the collector, and run jobherald status.

      - alert: JobheraldReloadFailed
        expr: jobherald_last_reload_successful == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: jobherald on {{ $labels.instance }} still runs with its old settings
          description: jobherald check shows the mistake in the new ones.

  - name: jobherald-jobs
    rules:
      # The sum comes before the increase, which would miss the first jobs of a new cause. That is
      # safe, because these counters survive restarts.
      - record: cluster:jobherald_jobs_ended:sum
        expr: sum without (partition, outcome, cause) (jobherald_jobs_ended_total)
      - record: cluster:jobherald_jobs_failed:sum
        expr: >
          sum without (partition, outcome, cause)
          (jobherald_jobs_ended_total{outcome="failed", cause!="planned"})

      # In the last hour, at least 20 jobs and a quarter of all have failed, and that is three times
      # the rate of the week before. A week with under 100 jobs is no measure.
      - alert: JobheraldFailureRateHigh
        expr: >
          (
            increase(cluster:jobherald_jobs_failed:sum[1h])
            / increase(cluster:jobherald_jobs_ended:sum[1h])
          ) > 0.25 > 3 * (
            increase(cluster:jobherald_jobs_failed:sum[7d] offset 1h)
            / (increase(cluster:jobherald_jobs_ended:sum[7d] offset 1h) >= 100)
          )
          and increase(cluster:jobherald_jobs_failed:sum[1h]) >= 20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Far more jobs than usual are failing on {{ $labels.cluster }}
          description: jobherald report --since 1h --by cause shows why.
