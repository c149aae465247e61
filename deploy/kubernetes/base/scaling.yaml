apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: adrwatch-worker
spec:
  scaleTargetRef: {name: adrwatch-worker}
  minReplicaCount: 1 # workers also send the alerts and serve the review page
  maxReplicaCount: 6 # kafka.partitions
  triggers:
    - type: kafka
      metadata: # with no topic named, the lag is that of all the group's topics
        bootstrapServersFromEnv: ADRWATCH_BROKER
        consumerGroup: adrwatch
        offsetResetPolicy: earliest
        lagThreshold: "200" # messages for each worker; one can hold many posts
