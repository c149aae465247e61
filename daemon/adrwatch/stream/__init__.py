"""Carries posts from sources to the pipeline, through Kafka or an in-process channel."""
