groups:
  - name: nanwatch-runs
    rules:
      # A daemon ends with its job, and its series go stale. Looking back keeps a dead run from
      # being reported as resolved, and topk lets a later attempt on any node resolve it.
      - alert: TrainingDiverged
        expr: |
          last_over_time(nanwatch_diverged_confirmed[12h]) == 1
          and topk by (run, slurm_job) (1, last_over_time(nanwatch_attempt[12h]))
        labels:
          severity: critical
        annotations:
          summary: "Run {{ $labels.run }} has diverged"
      - alert: TrainingStalled
        expr: |
          last_over_time(nanwatch_stalled[12h]) == 1
          and topk by (run, slurm_job) (1, last_over_time(nanwatch_attempt[12h]))
        labels:
          severity: critical
        annotations:
          summary: "Run {{ $labels.run }} has stalled"
      - alert: TrainingCrashed
        expr: |
          last_over_time(nanwatch_crashed[12h]) == 1
          and topk by (run, slurm_job) (1, last_over_time(nanwatch_attempt[12h]))
        labels:
          severity: critical
        annotations:
          summary: "Run {{ $labels.run }} has crashed"
      # A bug or a full disk strikes whichever host it runs on, and has no cure.
      - alert: HostKeepsFailing
        expr: |
          count by (host) (
            last_over_time(nanwatch_failure_info{host!="", cure!="none"}[24h])
          ) > 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} failures in a day began on {{ $labels.host }}"
      # The latch shows a single NaN that fell between two scrapes.
      - alert: TrainingWentNonFinite
        expr: nanwatch_diverged_latched == 1 unless nanwatch_diverged_confirmed == 1
        labels:
          severity: info
        annotations:
          summary: "Run {{ $labels.run }} logged a bad value, and has recovered or still may"
      - alert: NoCheckpointToResumeFrom
        expr: nanwatch_scan_done == 1 and nanwatch_resumable == 0
        labels:
          severity: warning
        annotations:
          summary: "Run {{ $labels.run }} has no usable checkpoint"

  - name: nanwatch-daemon
    rules:
      - alert: NanwatchDown
        expr: up{job="nanwatch"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "nanwatch at {{ $labels.instance }} is not answering"
      - alert: NanwatchRecognisesNothing
        expr: nanwatch_recognised == 0 and nanwatch_lines_total > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "No training line of run {{ $labels.run }} has been recognised"
      - alert: NanwatchCannotRead
        expr: nanwatch_stuck_files > 0 or nanwatch_unreadable_files > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "nanwatch at {{ $labels.instance }} cannot read some logs"
      - alert: NanwatchCannotStore
        expr: nanwatch_storage_failing == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "nanwatch at {{ $labels.instance }} cannot write its database"
      - alert: NanwatchCannotAlert
        expr: nanwatch_alerts_pending > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "nanwatch at {{ $labels.instance }} has undelivered alerts"
