# From the repository's root: docker compose -f deploy/docker/compose.yaml up -d
name: leafsign

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  leafsign:
    <<: *confined
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    # Not a service of its own, which a second `up` would run against the store in use.
    entrypoint:
      - sh
      - -ec
      - |
        leafsignd init --config /etc/leafsign/leafsignd.toml
        exec leafsignd serve --config /etc/leafsign/leafsignd.toml
    environment:
      LEAFSIGN_METRICS_LISTEN: 0.0.0.0:9464
      LEAFSIGN_CREATE_UNTIL: # Passed on, if the shell or .env sets it.
    volumes:
      - journal:/var/lib/leafsign/data
      - witness:/var/lib/leafsign/witness
      - master-key:/etc/leafsign/private
      # For the memory anchor. A tmpfs of the container's own would be emptied at every restart.
      - /dev/shm:/dev/shm

  prometheus:
    <<: *confined
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: docker.io/grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    # Anyone may look, and there is no account, so no password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/leafsign.json
    tmpfs: [/tmp]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/leafsign.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/leafsign.yml:ro
      - ../prometheus/dashboard.json:/etc/grafana/dashboards/leafsign.json:ro
      - grafana:/var/lib/grafana

volumes:
  journal:
  witness:
  master-key:
  prometheus:
  grafana:
