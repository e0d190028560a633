apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: leafsign
spec:
  replicas: 3
  template:
    spec:
      serviceAccountName: null
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: leafsign
      initContainers:
        - name: init
          env: &slot
            - name: LEAFSIGN_SLOT
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          volumeMounts: &mounts
            - {mountPath: /var/lib/leafsign/witness, $patch: delete}
            - {name: etcd, mountPath: /etc/leafsign/etcd, readOnly: true}
      containers:
        - name: leafsignd
          env: *slot
          volumeMounts: *mounts
      volumes:
        - name: etcd
          secret: {secretName: leafsign-etcd, defaultMode: 0440}
