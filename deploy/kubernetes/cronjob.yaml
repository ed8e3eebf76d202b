# The nightly job in one pod, with local workers on loopback. It needs no operator and no TLS.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dmlc-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC # as is the job's ${yesterday}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      activeDeadlineSeconds: 43200
      # A retry resumes at the failed step. Bad input and a closed gate would only fail again.
      backoffLimit: 2
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: job, operator: In, values: [2, 3]}
      template:
        metadata:
          labels: {app.kubernetes.io/name: dmlc}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - {name: tmp, emptyDir: {}}
          containers:
            - name: job
              image: dmlc
              command:
                - dmlc
                - run
                - /opt/dmlc/jobs/nightly.toml
                - --set=lake=$(LAKE)
                - --set=work=$(WORK)
                - --workers=2
                - --memory-limit=3GiB
              envFrom:
                - configMapRef: {name: dmlc}
                - secretRef: {name: dmlc-store, optional: true}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {memory: 8Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
