# One image for the scheduler, the workers and the job. From the repository's root:
#   docker build --file deploy/Dockerfile --tag dmlc .
FROM python:3.11-slim AS build
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY dmlc dmlc
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt ".[s3]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home dmlc \
    && install --directory --owner dmlc --group dmlc /data
COPY --from=build /opt/venv /opt/venv
COPY jobs /opt/dmlc/jobs
COPY deploy/dask-tls.yaml /opt/dmlc/dask-tls.yaml
# Caches go to /tmp, so the root can be read-only. Threaded BLAS would round by the number of cores.
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/tmp/numba \
    MPLCONFIGDIR=/tmp/matplotlib \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
USER 10001:10001
WORKDIR /data
CMD ["dmlc", "--help"]
