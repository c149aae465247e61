"""The long-running processes: their construction, lifecycle and periodic jobs."""
