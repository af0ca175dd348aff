"""The YAML config."""
