# The daemon keeps its anchor in one object of the API server, which it makes by itself.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: leafsign-anchor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leafsign-anchor
rules:
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [leafsign-anchor]
    verbs: [create, get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leafsign-anchor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leafsign-anchor}
subjects:
  - {kind: ServiceAccount, name: leafsign-anchor}
---
# No selector can name the API server. Add an ipBlock if you know its addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: leafsign-anchor
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: leafsign
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 6443}]
