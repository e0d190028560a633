apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafsign
resources:
  - ../../base # Or ../cluster.
  - rules.yaml
  - service-monitor.yaml
