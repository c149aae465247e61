"""The checks behind `adrwatch doctor`. They write no data and make no billed request."""
