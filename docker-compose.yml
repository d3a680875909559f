# One node of each, for trying things out. Ports are published on loopback only.
services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ['127.0.0.1:9092:9092']
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ['kafka:/var/lib/kafka/data']
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 10s
      timeout: 20s
      retries: 12

  registry:
    image: confluentinc/cp-schema-registry:8.0.0
    ports: ['127.0.0.1:8081:8081']
    depends_on:
      kafka: { condition: service_healthy }
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
    healthcheck:
      test: ['CMD', 'bash', '-c', '</dev/tcp/127.0.0.1/8081']
      interval: 5s
      retries: 24

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    ports: ['127.0.0.1:8123:8123']
    environment:
      CLICKHOUSE_USER: afterthought
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-afterthought}
    volumes: ['clickhouse:/var/lib/clickhouse']
    healthcheck:
      test: wget -q -O /dev/null http://127.0.0.1:8123/ping
      interval: 5s
      retries: 24

  afterthought:
    build: .
    ports: ['127.0.0.1:8710:8710']
    restart: unless-stopped
    stop_grace_period: 60s
    depends_on:
      kafka: { condition: service_healthy }
      registry: { condition: service_healthy }
      clickhouse: { condition: service_healthy }
    environment:
      KAFKA_BROKERS: kafka:19092
      SCHEMA_REGISTRY_URL: http://registry:8081
      CLICKHOUSE_URL: http://afterthought:${CLICKHOUSE_PASSWORD:-afterthought}@clickhouse:8123
      API_TOKEN: ${API_TOKEN:-afterthought}
    volumes: ['afterthought:/data']

volumes:
  kafka:
  clickhouse:
  afterthought:
