apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: leafsign
resources: [anchor.yaml, network-policy.yaml, service.yaml, stateful-set.yaml]
images:
  # The domain is reserved, so that no stranger's image is pulled until you name your own.
  - name: leafsign
    newName: registry.invalid/leafsign
    newTag: 0.1.0
configMapGenerator:
  - name: leafsign-flags
    envs: [flags.env]
  - name: leafsign-access
    files: [access.toml]
    options:
      disableNameSuffixHash: true # The daemon reloads it, so the pods need not restart.
