"""Batches to tallies that add in any order."""
