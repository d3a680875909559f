"""In place of a Celery task: reflect_on_interaction.delay(...) becomes reflect_on_interaction(...)."""

import atexit
import json
import logging
import os
import time
import uuid

from confluent_kafka import KafkaException, Producer

producer = Producer(
    {
        "bootstrap.servers": os.environ["KAFKA_BROKERS"],
        "enable.idempotence": True,
        # Puts a key on the same partition as Java, kafkajs and `afterthought publish` do.
        "partitioner": "murmur2_random",
    }
)
topic = os.environ.get("TOPIC_PREFIX", "ai") + ".interactions"
atexit.register(producer.flush, 10)


def report(error, message):
    if error:
        logging.warning("Interaction %s was not delivered: %s", message.key(), error)


def reflect_on_interaction(user_id, session_id, input_text, output_text):
    event_id = str(uuid.uuid4())
    event = {
        "event_id": event_id,
        "occurred_at": time.time(),
        "user_id": user_id,
        "session_id": session_id,
        "input_text": input_text,
        "output_text": output_text,
    }
    try:
        producer.produce(topic, key=event_id, value=json.dumps(event, default=str), on_delivery=report)
        producer.poll(0)
    except (BufferError, KafkaException) as error:
        logging.warning("Interaction %s was dropped: %s", event_id, error)
    return event_id


if __name__ == "__main__":
    print(reflect_on_interaction(uuid.uuid4(), "session-1", "What is 2 + 2?", "2 + 2 is 4."))
