"""Runs the networks on batches of posts of any length, and returns per-post predictions."""
