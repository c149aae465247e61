"""The service: posts in, flagged reactions in SQL, metrics out."""
