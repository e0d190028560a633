apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leafsign
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: leafsign
