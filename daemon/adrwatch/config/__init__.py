"""Settings, with one module for each table of adrwatch.toml."""
