"""What `skewd check` does."""
