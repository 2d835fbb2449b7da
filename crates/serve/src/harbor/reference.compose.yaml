      - reference:/run/reference
    depends_on:
      reference:
        condition: service_healthy
  reference:
    build: reference
    network_mode: none
    volumes:
      - reference:/run/reference
    healthcheck:
      test: ["CMD", "test", "-S", "/run/reference/socket"]
      interval: 1s
      retries: 600
