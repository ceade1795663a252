x-skillsyncd: &skillsyncd
  build:
    context: ../..
    dockerfile: examples/team/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 2m  # running writes finish
  depends_on: [broker]

services:
  daemon:
    <<: *skillsyncd
    command: [with-keyring.sh, /run/secrets/keyring_password, skillsyncd, start, --foreground]
    ports: ["8765:8765"]
    networks: [default, queue]
    secrets: [pool_key, broker_password, keyring_password, tls_certificate, tls_key]
    volumes:
      - daemon:/home/team  # the audit log, the tokens and the keyring
      - ./daemon.toml:/home/team/skillsyncd/config.toml:ro
      - ./skills:/home/team/skillsyncd/skills:ro

  worker:
    <<: *skillsyncd
    command: [skillsyncd, worker, team]
    deploy:
      replicas: 3
    networks: [default, queue]  # `default` is the way out, to install the skills' dependencies
    secrets: [pool_key, broker_password]
    volumes:
      - ./worker.toml:/home/team/skillsyncd/config.toml:ro
      - ./knowledge:/knowledge:ro

  broker:
    image: valkey/valkey:9
    command:
      - sh
      - -c
      - exec valkey-server --save '' --requirepass "$$(cat /run/secrets/broker_password)"
    user: valkey
    restart: unless-stopped
    networks: [queue]
    secrets: [broker_password]

networks:
  queue:
    internal: true

volumes:
  daemon:

secrets:
  pool_key: {file: secrets/pool_key}
  broker_password: {file: secrets/broker_password}
  keyring_password: {file: secrets/keyring_password}
  tls_certificate: {file: secrets/tls_certificate.pem}
  tls_key: {file: secrets/tls_key.pem}
