apiVersion: 1
providers:
  - name: leafsign
    type: file
    options:
      path: /etc/grafana/dashboards
