"""Embeddings, text and lists: a stored function turns each into a few ordinary features."""
