apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: leafsign
spec:
  replicas: 1 # More would be separate stores. overlays/cluster makes replicas that share keys.
  serviceName: leafsign
  podManagementPolicy: Parallel # A replica that cannot start must not hold up the others.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      app.kubernetes.io/name: leafsign
  template:
    metadata:
      labels:
        app.kubernetes.io/name: leafsign
    spec:
      serviceAccountName: leafsign-anchor
      enableServiceLinks: false # They would set LEAFSIGN_* variables, which are flags.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: init
          image: leafsign
          command: [leafsignd, init]
          envFrom: &flags # The last one wins.
            - configMapRef: {name: leafsign-flags}
            - configMapRef: {name: leafsign-first-start, optional: true}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: &resources
            requests: {cpu: 500m, memory: 256Mi, ephemeral-storage: 4Gi}
            limits: {memory: 2Gi} # None on CPU, so that making a key can use idle cores.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: journal, mountPath: /var/lib/leafsign/data}
            - {name: witness, mountPath: /var/lib/leafsign/witness}
            - {name: master-key, mountPath: /etc/leafsign/private, readOnly: true}
      containers:
        - name: leafsignd
          image: leafsign
          command: [leafsignd, serve, --config, /etc/leafsign/access/access.toml]
          envFrom: *flags
          securityContext: *confined
          resources: *resources
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: grpc, containerPort: 7443}
            - {name: metrics, containerPort: 9464}
          # Over the Unix socket, since the kubelet's own gRPC probe speaks no TLS.
          startupProbe:
            exec: {command: [leafsign, status]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            exec: {command: [leafsign, status, --check]}
            timeoutSeconds: 10
          # Without --check: a restart cures no full disk, lost etcd or paused store.
          livenessProbe:
            exec: {command: [leafsign, status]}
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 4
          volumeMounts:
            - {name: journal, mountPath: /var/lib/leafsign/data}
            - {name: witness, mountPath: /var/lib/leafsign/witness}
            - {name: master-key, mountPath: /etc/leafsign/private, readOnly: true}
            - {name: tls, mountPath: /etc/leafsign/tls, readOnly: true}
            - {name: access, mountPath: /etc/leafsign/access, readOnly: true}
            - {name: socket, mountPath: /run/leafsign}
            - {name: spool, mountPath: /var/tmp}
      volumes:
        - name: master-key
          secret: {secretName: leafsign-master-key, defaultMode: 0440}
        - name: tls
          secret: {secretName: leafsign-tls, defaultMode: 0440}
        - name: access
          configMap: {name: leafsign-access}
        - name: socket
          emptyDir: {}
        - name: spool
          emptyDir: {}
  # Not ReadWriteOnce, which admits two pods on one node.
  volumeClaimTemplates:
    - metadata: {name: journal}
      spec:
        accessModes: [ReadWriteOncePod]
        resources: {requests: {storage: 10Gi}}
    - metadata: {name: witness}
      spec:
        accessModes: [ReadWriteOncePod]
        resources: {requests: {storage: 1Gi}}
