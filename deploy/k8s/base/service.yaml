# Headless, because clients name each replica: leafsign-0.leafsign.leafsign.svc:7443.
apiVersion: v1
kind: Service
metadata:
  name: leafsign
  labels:
    app.kubernetes.io/name: leafsign
spec:
  clusterIP: None
  publishNotReadyAddresses: true # A replica that cannot sign still verifies, and says why.
  selector:
    app.kubernetes.io/name: leafsign
  ports:
    - {name: grpc, port: 7443}
    - {name: metrics, port: 9464}
