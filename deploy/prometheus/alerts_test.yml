# promtool test rules alerts_test.yml. A check without exp_alerts expects silence.
rule_files: [alerts.yml]

tests:
  - name: a dead run stays firing after its daemon has gone, until a later attempt
    interval: 1m
    input_series:
      - {series: 'nanwatch_diverged_confirmed{run="exp", instance="a"}', values: 0 0 1 stale}
      - {series: 'nanwatch_attempt{run="exp", instance="a"}', values: 1 1 1 stale}
      - {series: 'nanwatch_diverged_confirmed{run="exp", instance="b"}', values: _x60 0 0 stale}
      - {series: 'nanwatch_attempt{run="exp", instance="b"}', values: _x60 2 2 stale}
    alert_rule_test:
      - eval_time: 1m
        alertname: TrainingDiverged
      - eval_time: 50m
        alertname: TrainingDiverged
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: critical}
            exp_annotations: {summary: "Run exp has diverged"}
      - eval_time: 2h
        alertname: TrainingDiverged

  - name: a stall ends when the run moves again
    interval: 1m
    input_series:
      - {series: 'nanwatch_stalled{run="exp", instance="a"}', values: 0 1 0}
      - {series: 'nanwatch_attempt{run="exp", instance="a"}', values: 1 1 1}
    alert_rule_test:
      - eval_time: 1m
        alertname: TrainingStalled
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: critical}
            exp_annotations: {summary: "Run exp has stalled"}
      - eval_time: 2m
        alertname: TrainingStalled

  - name: a crash stays firing after its daemon has gone, until a later attempt
    interval: 1m
    input_series:
      - {series: 'nanwatch_crashed{run="exp", instance="a"}', values: 0 1 stale}
      - {series: 'nanwatch_attempt{run="exp", instance="a"}', values: 1 1 stale}
      - {series: 'nanwatch_crashed{run="exp", instance="b"}', values: _x60 0 0 stale}
      - {series: 'nanwatch_attempt{run="exp", instance="b"}', values: _x60 2 2 stale}
    alert_rule_test:
      - eval_time: 0m
        alertname: TrainingCrashed
      - eval_time: 50m
        alertname: TrainingCrashed
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: critical}
            exp_annotations: {summary: "Run exp has crashed"}
      - eval_time: 2h
        alertname: TrainingCrashed

  - name: a host is suspect after its second failure, unless they were the jobs' own
    interval: 1m
    input_series:
      - {series: 'nanwatch_failure_info{run="a", host="n1", cure="restart"}', values: 1 stale}
      - {series: 'nanwatch_failure_info{run="b", host="n1", cure="other_node"}', values: _x60 1 stale}
      - {series: 'nanwatch_failure_info{run="c", host="n2", cure="none"}', values: 1 stale}
      - {series: 'nanwatch_failure_info{run="d", host="n2", cure="none"}', values: 1 stale}
    alert_rule_test:
      - eval_time: 30m
        alertname: HostKeepsFailing
      - eval_time: 2h
        alertname: HostKeepsFailing
        exp_alerts:
          - exp_labels: {host: n1, severity: warning}
            exp_annotations: {summary: "2 failures in a day began on n1"}

  - name: a NaN between scrapes is noted, and is no divergence
    interval: 1m
    input_series:
      - {series: 'nanwatch_diverged_latched{run="exp", instance="a"}', values: 0 1 1}
      - {series: 'nanwatch_diverged_confirmed{run="exp", instance="a"}', values: 0 0 1}
      - {series: 'nanwatch_attempt{run="exp", instance="a"}', values: 1 1 1}
    alert_rule_test:
      - eval_time: 1m
        alertname: TrainingWentNonFinite
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: info}
            exp_annotations: {summary: "Run exp logged a bad value, and has recovered or still may"}
      - eval_time: 1m
        alertname: TrainingDiverged
      - eval_time: 2m
        alertname: TrainingWentNonFinite

  - name: a missing checkpoint counts only after a scan
    interval: 1m
    input_series:
      - {series: 'nanwatch_scan_done{run="exp", instance="a"}', values: 0 1 1}
      - {series: 'nanwatch_resumable{run="exp", instance="a"}', values: 0 0 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: NoCheckpointToResumeFrom
      - eval_time: 1m
        alertname: NoCheckpointToResumeFrom
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: warning}
            exp_annotations: {summary: "Run exp has no usable checkpoint"}
      - eval_time: 2m
        alertname: NoCheckpointToResumeFrom

  - name: the daemon's own trouble has to last
    interval: 1m
    input_series:
      - {series: 'up{job="nanwatch", instance="a"}', values: 0x70}
      - {series: 'nanwatch_recognised{run="exp", instance="a"}', values: 0x70}
      - {series: 'nanwatch_lines_total{run="exp", instance="a"}', values: 5x70}
      - {series: 'nanwatch_stuck_files{instance="a"}', values: 1x70}
      - {series: 'nanwatch_storage_failing{instance="a"}', values: 1x70}
      - {series: 'nanwatch_alerts_pending{instance="a"}', values: 2x70}
    alert_rule_test:
      - eval_time: 1m
        alertname: NanwatchDown
      - eval_time: 3m
        alertname: NanwatchDown
        exp_alerts:
          - exp_labels: {job: nanwatch, instance: a, severity: warning}
            exp_annotations: {summary: "nanwatch at a is not answering"}
      - eval_time: 4m
        alertname: NanwatchCannotStore
      - eval_time: 6m
        alertname: NanwatchCannotStore
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "nanwatch at a cannot write its database"}
      - eval_time: 6m
        alertname: NanwatchCannotRead
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "nanwatch at a cannot read some logs"}
      - eval_time: 6m
        alertname: NanwatchCannotAlert
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "nanwatch at a has undelivered alerts"}
      - eval_time: 30m
        alertname: NanwatchRecognisesNothing
      - eval_time: 61m
        alertname: NanwatchRecognisesNothing
        exp_alerts:
          - exp_labels: {run: exp, instance: a, severity: warning}
            exp_annotations: {summary: "No training line of run exp has been recognised"}
