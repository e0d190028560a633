# For `promtool test rules`: the alerts that look back for days.
rule_files: [../rules.yml]
evaluation_interval: 1h
tests:
  - name: the forecast takes the pace of all replicas, over a day or a week
    interval: 4m # 360 samples a day.
    input_series:
      - {series: 'leafsign_key_signatures_remaining{key="soon",version="1"}', values: 20880x2520}
      - {series: 'leafsign_key_version{key="soon"}', values: 1x2520}
      - {series: 'leafsign_signatures_total{key="soon",instance="a"}', values: 0+1x2520}
      - {series: 'leafsign_signatures_total{key="soon",instance="b"}', values: 0+1x2520}
      - {series: 'leafsign_key_signatures_remaining{key="later",version="1"}', values: 11160x2520}
      - {series: 'leafsign_key_version{key="later"}', values: 1x2520}
      - {series: 'leafsign_signatures_total{key="later"}', values: 0+1x2520}
      - {series: 'leafsign_key_signatures_remaining{key="idle",version="1"}', values: 1x2520}
      - {series: 'leafsign_key_version{key="idle"}', values: 1x2520}
      - {series: 'leafsign_signatures_total{key="idle"}', values: 5x2520}
      - {series: 'leafsign_key_signatures_remaining{key="surge",version="1"}', values: 3600x2520}
      - {series: 'leafsign_key_version{key="surge"}', values: 1x2520}
      - {series: 'leafsign_signatures_total{key="surge"}', values: 0x2159 0+1x360}
      - {series: 'leafsign_key_signatures_remaining{key="weekday",version="1"}', values: 36000x2520}
      - {series: 'leafsign_key_version{key="weekday"}', values: 1x2520}
      - {series: 'leafsign_signatures_total{key="weekday"}', values: 0+7x1800 12600x719}
    alert_rule_test:
      - alertname: LeafsignKeyExhaustionForecast
        eval_time: 7d
        exp_alerts:
          - exp_labels: {severity: warning, key: soon, version: "1"}
            exp_annotations:
              summary: Key soon runs out in 29 days at this pace.
              runbook_url: &low docs/runbooks.md#a-key-is-running-low
          - exp_labels: {severity: warning, key: surge, version: "1"}
            exp_annotations: {summary: Key surge runs out in 10 days at this pace., runbook_url: *low}
          - exp_labels: {severity: warning, key: weekday, version: "1"}
            exp_annotations: {summary: Key weekday runs out in 20 days at this pace., runbook_url: *low}

  - name: a burn shows after hours of outage, and for a day
    interval: 1h
    input_series:
      - {series: 'leafsign_key_leaves_burned_total{key="k",instance="a"}', values: 3 3 _x4 10x30}
      - {series: 'leafsign_key_leaves_burned_total{key="k",instance="b"}', values: 50x36}
    alert_rule_test:
      - {alertname: LeafsignLeavesBurned, eval_time: 1h}
      - {alertname: LeafsignLeavesBurned, eval_time: 26h}
      - alertname: LeafsignLeavesBurned
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: warning, key: k, instance: a}
            exp_annotations:
              summary: Key k lost 7 leaves on a.
              runbook_url: docs/monitoring.md#leaves-were-burned
