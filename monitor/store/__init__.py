"""An append-only log of tallies and offsets, and the fold that reads it."""
