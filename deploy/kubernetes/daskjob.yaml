# One run of the nightly job on a TLS cluster of its own, which the Dask operator starts and removes.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dmlc
  labels: {app.kubernetes.io/name: dmlc}
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod-security
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: dmlc-tls}}
      containers:
        - name: job
          image: &image dmlc
          command:
            - dmlc
            - run
            - /opt/dmlc/jobs/nightly.toml
            - --set=lake=$(LAKE)
            - --set=work=$(WORK)
          env: &env
            - {name: DASK_CONFIG, value: /opt/dmlc/dask-tls.yaml}
            # Without this the operator would set a tcp:// address.
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://dmlc-scheduler:8786"}
          envFrom: &store
            - configMapRef: {name: dmlc}
            - secretRef: {name: dmlc-store, optional: true}
          resources: &small
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext: &security
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /run/secrets/tls, readOnly: true}
  cluster:
    spec:
      scheduler:
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: dmlc, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          volumes: *volumes
          containers:
            - name: scheduler
              image: *image
              command:
                - dask
                - scheduler
                - --protocol=tls
                - --host=0.0.0.0
                - --port=8786
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
              ports:
                - {name: tcp-comm, protocol: TCP, containerPort: 8786}
              env: *env
              envFrom: *store
              resources: *small
              securityContext: *security
              volumeMounts: *mounts
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          volumes: *volumes
          containers:
            - name: worker
              image: *image
              command:
                - dask
                - worker
                - --nthreads=2
                - --memory-limit=3.5GiB
                - --no-dashboard
                - --dashboard-address=127.0.0.1:0
              env: *env
              envFrom: *store
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext: *security
              volumeMounts: *mounts
