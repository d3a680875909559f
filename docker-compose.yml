# One node of each, for trying things out. Ports are published on loopback only.
services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ['127.0.0.1:9092:9092']
    restart: unless-stopped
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
    restart: unless-stopped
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
    image: clickhouse/clickhouse-server:25.8
    ports: ['127.0.0.1:8123:8123']
    restart: unless-stopped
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
    # On Linux, this name for the host must be asked for. JUDGE_URL can use it.
    extra_hosts: ['host.docker.internal:host-gateway']
    depends_on:
      kafka: { condition: service_healthy }
      registry: { condition: service_healthy }
      clickhouse: { condition: service_healthy }
    environment:
      KAFKA_BROKERS: kafka:19092
      SCHEMA_REGISTRY_URL: http://registry:8081
      CLICKHOUSE_URL: http://afterthought:${CLICKHOUSE_PASSWORD:-afterthought}@clickhouse:8123
      API_TOKEN: ${API_TOKEN:-afterthought}
      # Each of these takes its value from your shell or from .env, and is otherwise unset.
      KAFKA_GROUP_PREFIX:
      KAFKA_SESSION_TIMEOUT_MS:
      START_FROM:
      COMMIT_INTERVAL_MS:
      OUTPUT_FORMAT:
      TOPIC_PREFIX:
      TOPIC_INTERACTIONS:
      TOPIC_REFLECTIONS:
      TOPIC_DEAD_LETTERS:
      TOPIC_WEEKLY_METRICS:
      TOPIC_META_REFLECTIONS:
      TOPIC_ERASURES:
      TOPIC_ALERTS:
      TOPIC_FEEDBACK:
      TOPIC_SESSIONS:
      TOPIC_SPANS:
      TOPIC_OTLP:
      TRACE_IDLE_SECONDS:
      CREATE_TOPICS:
      TOPIC_PARTITIONS:
      TOPIC_REPLICATION_FACTOR:
      FIELD_MAP:
      CLICKHOUSE_DATABASE:
      WEEK_TIMEZONE:
      RETAIN_TEXT_DAYS:
      RETAIN_ROWS_DAYS:
      WEEK_GRACE_HOURS:
      AGGREGATE_INTERVAL_MS:
      JUDGE_URL:
      JUDGE_MODEL:
      JUDGE_API_KEY:
      JUDGE_RUBRIC:
      JUDGE_TIMEOUT_MS:
      JUDGE_MAX_WAIT_MS:
      JUDGE_OUTAGE:
      JUDGE_MAX_INPUT_CHARS:
      JUDGE_MAX_TOKENS:
      JUDGE_EXTRA_BODY:
      POLICY_SERVICE_URL:
      SERVICE_JWT_SECRET:
      JUDGE_CONCURRENCY:
      SAMPLE_RATE:
      INCLUDE_APPS:
      EXCLUDE_APPS:
      INCLUDE_MODELS:
      EXCLUDE_MODELS:
      JUDGE_REQUESTS_PER_MINUTE:
      SESSION_IDLE_MINUTES:
      JUDGE_DAILY_TOKENS:
      JUDGE_INPUT_PRICE:
      JUDGE_OUTPUT_PRICE:
      DISTILL_CRON:
      META_CRON:
      META_MAX_USERS:
      META_ITEMS:
      META_KINDS:
      INSIGHT_TTL_DAYS:
      EMBEDDING_MODEL:
      EMBEDDING_URL:
      EMBEDDING_API_KEY:
      LOCAL_EMBEDDING_MODEL:
      HF_ENDPOINT:
      SUBJECTS:
      MERGE_SIMILARITY:
      RECALL_SIMILARITY:
      LESSON_HOLDOUT:
      LESSON_APPROVAL:
      ALERT_WEBHOOK_URL:
      ALERT_WEBHOOK_EVENTS:
      DASHBOARD_URL: ${DASHBOARD_URL:-http://127.0.0.1:8710}
      MEMORY_SERVICE_URL:
      KEEP_TEXT:
      REDACT:
      DEFAULT_USER_ID:
      INGEST_TOKEN:
      STALL_TIMEOUT_MS:
      DRAIN_TIMEOUT_MS:
      LOG_LEVEL:
    volumes: ['afterthought:/data']

volumes:
  kafka:
  clickhouse:
  afterthought:
