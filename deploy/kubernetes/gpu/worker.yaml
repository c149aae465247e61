apiVersion: apps/v1
kind: Deployment
metadata:
  name: adrwatch-worker
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: adrwatch
          image: adrwatch:0.1.0-cuda
          env:
            - {name: ADRWATCH_DEVICE, value: cuda} # fail, and do not fall back to the CPU
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
