# Where the lake is, and where dmlc writes. Credentials go in the Secret dmlc-store, never here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: dmlc
data:
  LAKE: s3://lake/articles
  WORK: s3://lake/dmlc
