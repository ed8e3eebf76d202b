# Only dmlc's own pods may connect to dmlc's pods. The Dask operator copies this label from the
# DaskJob to its scheduler, workers and runner.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dmlc
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: dmlc}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: dmlc}
