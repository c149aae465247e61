"""The periodic report on one product."""
