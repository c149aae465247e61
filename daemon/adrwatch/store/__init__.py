"""The database. Nothing outside this package writes SQL."""
