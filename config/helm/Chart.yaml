apiVersion: v2
name: skewd
description: A streaming train-serving skew monitor, from Kafka to Prometheus
version: 0.2.0
appVersion: "0.2.0"
