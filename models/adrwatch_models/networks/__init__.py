"""The torch modules. Each takes a padded batch, and its output is independent of the padding."""
