apiVersion: apps/v1
kind: Deployment
metadata:
  name: adrwatch-collector
spec:
  replicas: 1
  strategy: {type: Recreate} # a source must run in one process only
  selector:
    matchLabels: {app.kubernetes.io/component: collector}
  template:
    metadata:
      labels: {app.kubernetes.io/component: collector}
    spec:
      containers:
        - name: adrwatch
          args: [collect, --source, bluesky]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
