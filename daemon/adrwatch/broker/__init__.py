"""The Kafka client, topics and wire format. Nothing outside this package imports `kafka`."""
