# A TLS cluster on one machine, and the nightly job. No port is published.
#   sh deploy/certificates.sh deploy/tls
#   docker compose --file deploy/compose.yaml build
#   LAKE=s3://lake/articles WORK=s3://lake/dmlc docker compose --file deploy/compose.yaml run --rm job
name: dmlc

x-container: &container
  image: dmlc
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    DASK_CONFIG: /opt/dmlc/dask-tls.yaml
    DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    # These are passed on from your shell, if they are set.
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - data:/data
    - /tmp
  secrets:
    - {source: ca, target: /run/secrets/tls/ca.crt}
    - {source: certificate, target: /run/secrets/tls/tls.crt}
    - {source: key, target: /run/secrets/tls/tls.key}

services:
  scheduler:
    <<: *container
    build: {context: .., dockerfile: deploy/Dockerfile}
    command:
      - dask
      - scheduler
      - --protocol=tls
      - --host=0.0.0.0
      - --port=8786
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    mem_limit: 2g
    restart: on-failure

  worker:
    <<: *container
    command:
      - dask
      - worker
      - --nthreads=2
      - --memory-limit=3.5GiB
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    mem_limit: 4g
    restart: on-failure
    deploy: {replicas: 2}
    depends_on: [scheduler]

  # Arguments after `run job` are added to this command, such as --set date=2027-01-02.
  job:
    <<: *container
    entrypoint:
      - dmlc
      - run
      - /opt/dmlc/jobs/nightly.toml
      - --set=lake=${LAKE:-/data/lake}
      - --set=work=${WORK:-/data/work}
    mem_limit: 2g
    profiles: [job]
    depends_on: [scheduler, worker]

volumes:
  data:

secrets:
  ca: {file: tls/ca.crt}
  certificate: {file: tls/tls.crt}
  key: {file: tls/tls.key}
