"""Sources of posts. They depend on the post format, and on no later processing stage."""
