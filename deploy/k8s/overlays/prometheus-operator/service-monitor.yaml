apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: leafsign
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: leafsign
  endpoints:
    - port: metrics
      # A pod's address changes when it moves, and its series would start afresh and hide a burn.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
