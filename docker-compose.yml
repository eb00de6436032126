# MySQL, Redis and two instances on one machine. docs/install.md explains the variables and the token.
name: priced

x-priced: &priced
  image: ${PRICED_IMAGE:-priced:local}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  volumes: [secrets:/run/priced:ro]
  depends_on:
    mysql: {condition: service_healthy}
    redis: {condition: service_healthy}
  environment:
    PRICED_MYSQL_URL_FILE: /run/priced/mysql-url
    PRICED_REDIS_URL_FILE: /run/priced/redis-url
    PRICED_TOKENS_FILE: /run/priced/tokens
    PRICED_TOKEN_FILE: /run/priced/token # for `docker compose exec priced-a priced ...`
    PRICED_CURRENCY: ${PRICED_CURRENCY:-CNY}
    PRICED_LISTS: ${PRICED_LISTS:-}
  healthcheck:
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8080/readyz"]
    interval: 2s
    timeout: 3s
    start_period: 60s

services:
  priced-a:
    <<: *priced
    hostname: priced-a
    ports: ["127.0.0.1:${PRICED_PORT_A:-8080}:8080"]
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:12-slim}

  priced-b:
    <<: *priced
    hostname: priced-b
    ports: ["127.0.0.1:${PRICED_PORT_B:-8081}:8080"]
    pull_policy: never # priced-a builds it

  secrets:
    image: ${BASE_IMAGE:-debian:12-slim}
    command: [sh, /make-secrets, /run/priced]
    network_mode: none
    volumes:
      - secrets:/run/priced
      - ./deploy/compose/make-secrets:/make-secrets:ro

  mysql:
    image: ${MYSQL_IMAGE:-mysql:8.4}
    restart: unless-stopped
    command: [mysqld, --binlog-expire-logs-seconds=604800]
    depends_on:
      secrets: {condition: service_completed_successfully}
    environment:
      MYSQL_ROOT_PASSWORD_FILE: /run/priced/mysql-root-password
      MYSQL_DATABASE: priced
      MYSQL_USER: priced
      MYSQL_PASSWORD_FILE: /run/priced/mysql-password
    volumes:
      - mysql:/var/lib/mysql
      - secrets:/run/priced:ro
      - ./deploy/compose/binlog.sql:/docker-entrypoint-initdb.d/binlog.sql:ro
    healthcheck:
      # Over TCP, which is off while the image sets up a new database.
      test: [CMD, mysql, --defaults-extra-file=/run/priced/root.cnf, --host=127.0.0.1, --execute=DO(1)]
      interval: 2s
      timeout: 5s
      start_period: 180s

  redis:
    image: ${REDIS_IMAGE:-redis:7.4}
    restart: unless-stopped
    command: [redis-server, /etc/priced/redis.conf, --include, /run/priced/redis.conf]
    depends_on:
      secrets: {condition: service_completed_successfully}
    volumes:
      - secrets:/run/priced:ro
      - ./deploy/redis/redis.conf:/etc/priced/redis.conf:ro
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /run/priced/redis-password) redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 3s
      start_period: 30s

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v2.53.0}
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro

  grafana:
    image: ${GRAFANA_IMAGE:-grafana/grafana:11.2.0}
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment: # anyone who reaches the port may look; there is no account to guess a password for
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/priced/dashboards/priced.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/priced.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/priced.yml:ro
      - ./deploy/grafana/priced.json:/etc/priced/dashboards/priced.json:ro

volumes:
  mysql:
  secrets:
  prometheus:
