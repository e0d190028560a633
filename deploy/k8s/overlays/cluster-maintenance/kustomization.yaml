# `cluster` with no daemon running.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cluster]
components: [../../components/maintenance]
