"""The loop that reads Kafka, writes the store and keeps the reports current."""
