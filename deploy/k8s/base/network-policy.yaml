# Calls and scrapes come from namespaces that are labelled for them. Nothing else is let in or out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: leafsign
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: leafsign
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {leafsign-client: "true"}
      ports: [{port: 7443}]
    - from:
        - namespaceSelector:
            matchLabels: {leafsign-monitor: "true"}
      ports: [{port: 9464}]
