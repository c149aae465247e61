"""The supervisor that all live sources share, and the Feed interface that each implements."""
