"""Disproportionality analysis: drug-reaction pairs that are reported more often than expected."""
