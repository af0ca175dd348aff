"""The whole story, on real flights."""
