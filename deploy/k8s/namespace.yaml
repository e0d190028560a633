# In no kustomization, so that `kubectl delete -k` cannot take the volumes and the master key.
apiVersion: v1
kind: Namespace
metadata:
  name: leafsign
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
