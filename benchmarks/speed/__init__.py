"""Speed and memory, against real Apache Kafka: `make bench`. It reads /proc, so Linux only."""
