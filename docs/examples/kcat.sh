#!/bin/sh
prefix=${TOPIC_PREFIX:-ai}

# Send one interaction.
echo '{"input_text": "Name a prime number.", "output_text": "7 is a prime number."}' |
  kcat -P -b "$KAFKA_BROKERS" -t "$prefix.interactions" -X partitioner=murmur2_random

# Print the first result.
kcat -C -b "$KAFKA_BROKERS" -t "$prefix.reflections" -X isolation.level=read_committed -o beginning -c 1 -q
