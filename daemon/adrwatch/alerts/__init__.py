"""Alert rules, muting, and delivery from the outbox through channels."""
