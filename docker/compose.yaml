# docker compose -f docker/compose.yaml run --rm demo     the simulated performer
# docker compose -f docker/compose.yaml up -d udp         frames to udp://127.0.0.1:9000
# docker compose -f docker/compose.yaml up -d serial      frames from a serial device (Linux)
#
# MODEL, the absolute path of a model file, takes the place of the demo's.
# Events are on tcp://127.0.0.1:5556. Control stays inside the container:
#     docker compose -f docker/compose.yaml exec serial streamrec ctl status
name: streamrec

x-image: &image
  image: streamrec
  pull_policy: build
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-daemon: &daemon
  <<: *image
  restart: unless-stopped
  logging:
    driver: local

x-model: &model
  type: bind
  source: ${MODEL:-../models/streamrec_models/demo.npz}
  target: /model.npz
  read_only: true
  bind:
    create_host_path: false

services:
  demo:
    <<: *image
    command: [demo]
    network_mode: none
    healthcheck:
      disable: true

  udp:
    <<: *daemon
    profiles: [udp]
    command: serve /model.npz --source udp://0.0.0.0:9000 --publish tcp://0.0.0.0:5556 --data /data
    ports: ["127.0.0.1:5556:5556", "127.0.0.1:9000:9000/udp"]
    volumes: [*model, "data:/data"]

  serial:
    <<: *daemon
    profiles: [serial]
    command:
      - serve
      - /model.npz
      - --source=${SOURCE:-serial:///host/dev/ttyUSB0}
      - --publish=tcp://0.0.0.0:5556
      - --data=/data
    ports: ["127.0.0.1:5556:5556"]
    # `devices:` would fix one device node at the start, and lose a device that is plugged in
    # again. So the host's /dev is visible, and these rules open ttyUSB and ttyACM devices in it.
    volumes: [*model, "data:/data", "/dev:/host/dev:ro"]
    device_cgroup_rules: ["c 188:* rw", "c 166:* rw"]
    group_add: ["${SERIAL_GID:-20}"] # the device's group: stat -c %g /dev/ttyUSB0

volumes:
  data:
