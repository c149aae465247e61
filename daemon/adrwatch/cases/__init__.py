"""Individual case safety reports, built from the effective values of stored posts."""
