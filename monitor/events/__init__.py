"""Kafka messages to batches of feature values."""
