# The demo's loop as three containers. Needs Docker Compose 2.23.1 or later.
#
#   export GAINKEEPER_TOKEN=$(openssl rand -hex 16)
#   docker compose -f configs/compose.yaml up --build
#
# The page is at http://127.0.0.1:8080 and asks for the token. The broker has no
# logins, so only these containers can reach it.
name: gainkeeper

services:
  mosquitto:
    image: docker.io/library/eclipse-mosquitto:2
    configs: [{source: mosquitto, target: /mosquitto/config/mosquitto.conf}]
    restart: unless-stopped

  plant:
    build: ..
    entrypoint: [gainlab, plant, /etc/loop.yaml]
    configs: [{source: loop, target: /etc/loop.yaml}]
    depends_on: [mosquitto]

  gainkeeper:
    build: ..
    command: [run, /etc/loop.yaml]
    configs: [{source: loop, target: /etc/loop.yaml}]
    environment:
      GAINKEEPER_TOKEN: ${GAINKEEPER_TOKEN:?set it to a secret for the page}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    depends_on: [mosquitto]
    restart: unless-stopped

volumes:
  data:

configs:
  mosquitto:
    content: |
      listener 1883
      allow_anonymous true
      set_tcp_nodelay true
  loop:
    content: |
      name: demo
      broker: tcp://mosquitto:1883
      tick: 10ms
      data_dir: /data
      listen: 0.0.0.0:8080
      token_env: GAINKEEPER_TOKEN
      states: 2
      inputs: 1
      initial_gain: [[4.0, -1.134]]
      learner: {exploration: 0.4}
      plant:
        A: [[1.6, 0], [0, 1]]
        B: [[1], [1]]
        D: [[0.4, 0], [0, 0.4]]
