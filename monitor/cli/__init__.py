"""The `skewd` command."""
