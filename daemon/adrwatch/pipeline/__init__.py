"""The batch path: detect, evaluate post rules, and commit."""
