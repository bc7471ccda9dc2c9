# First, in this folder: (umask 077; mkdir secrets) && echo change-me-please > secrets/api_token
services:
  lastgood:
    build:
      context: ../..
      dockerfile: examples/container/Dockerfile
    init: true                  # collects the processes that jobs leave behind
    hostname: lastgood
    restart: unless-stopped
    stop_grace_period: 45s      # above lastgood's own `grace` of 30 s
    ports:
      - "127.0.0.1:8470:8470"   # plain HTTP, so for this host only
    volumes:
      - ./project:/project:ro   # the folder, so that an edit or a `git pull` is followed
      - data:/data
    secrets:
      - api_token
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL

volumes:
  data:

secrets:
  api_token:
    file: secrets/api_token
