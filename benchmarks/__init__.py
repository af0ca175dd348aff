"""Measurements of skewd beside its peers."""
