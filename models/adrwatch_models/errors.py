"""Exceptions whose messages are shown to users."""


class ModelError(Exception):
    """A model directory, watchlist or table is invalid."""


class DataError(Exception):
    """Labelled data is invalid or insufficient for training or evaluation."""
