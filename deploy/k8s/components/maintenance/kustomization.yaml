# A pod with its volumes but no daemon, for the runbooks that need the store stopped.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet}
    patch: |
      - {op: remove, path: /spec/template/spec/initContainers}
      - {op: remove, path: /spec/template/spec/containers/0/startupProbe}
      - {op: remove, path: /spec/template/spec/containers/0/readinessProbe}
      - {op: remove, path: /spec/template/spec/containers/0/livenessProbe}
      - {op: replace, path: /spec/template/spec/containers/0/command, value: [sleep, infinity]}
