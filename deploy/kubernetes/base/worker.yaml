apiVersion: apps/v1
kind: Deployment
metadata:
  name: adrwatch-worker
spec: # no `replicas`, or each apply would undo the scaling
  strategy: {type: Recreate} # an old worker must not write to a new schema
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: adrwatch
          args: [run]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: adrwatch
spec:
  selector: {app.kubernetes.io/component: worker}
  ports:
    - {name: http, port: 8321, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: adrwatch-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
