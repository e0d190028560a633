# Three replicas that share their keys through an etcd of yours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafsign
resources: [../../base, disruption-budget.yaml, network-policy.yaml]
configMapGenerator:
  - name: leafsign-flags
    behavior: merge
    envs: [flags.env]
patches:
  - path: stateful-set.yaml
  # etcd is the anchor and the witness.
  - target: {name: leafsign-anchor}
    patch: |
      {$patch: delete, kind: Any, metadata: {name: leafsign-anchor}}
  - target: {kind: StatefulSet}
    patch: |
      - {op: test, path: /spec/volumeClaimTemplates/1/metadata/name, value: witness}
      - {op: remove, path: /spec/volumeClaimTemplates/1}
