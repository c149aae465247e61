"""Building and measuring models. Needs the `train` extra; serving never imports it."""
