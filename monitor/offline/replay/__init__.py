"""What the daemon would have said of a file of past events."""
