apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: leafsign-etcd
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: leafsign
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: etcd}
      ports: [{port: 2379}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
