# Mutual TLS between job, scheduler and workers. DASK_CONFIG names this file.
distributed:
  comm:
    require-encryption: true
    tls:
      ca-file: /run/secrets/tls/ca.crt
      scheduler: &identity
        cert: /run/secrets/tls/tls.crt
        key: /run/secrets/tls/tls.key
      worker: *identity
      client: *identity
dmlc:
  # Seconds. The job starts together with its cluster, which may still be pulling the image.
  connect-timeout: 300
  worker-timeout: 600
