"""Real services and processes for tests. conftest.py offers them as fixtures."""
