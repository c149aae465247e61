apiVersion: batch/v1
kind: Job
metadata:
  name: adrwatch-migrate
spec:
  ttlSecondsAfterFinished: 300 # a Job cannot be changed, so it must be gone by the next release
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: adrwatch
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
