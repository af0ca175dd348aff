"""Two Kafka clients behind one thin interface."""
