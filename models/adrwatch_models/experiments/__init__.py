"""Reproduces the two papers' experiments with the production network code."""
