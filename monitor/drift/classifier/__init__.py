"""The online classifier that tells live rows from training rows."""
