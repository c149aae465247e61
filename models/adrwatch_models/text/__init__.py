"""Tokenization, normalization and the vocabulary of the networks."""
