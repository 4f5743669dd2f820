#!/usr/bin/env python3
"""A mass on a spring that speaks gainkeeper's native topics. Needs paho-mqtt 1.6 or 2.

    python3 plant.py [--host 127.0.0.1] [--port 1883]
    gainkeeper run spring.yaml

For real hardware, replace Spring with code that reads the sensors and drives the actuator.
"""

import argparse
import itertools
import json
import math
import random
import socket
import time

import paho.mqtt.client as mqtt

ROOT = "gainkeeper/spring/"
TICK = 0.01  # seconds, as in spring.yaml
SAFE = 0.0  # the force when the controller is silent
LIMIT = 20.0
HOLD = 5  # ticks without an answer before SAFE


class Spring:
    """A lightly damped mass, shaken by random forces."""

    def __init__(self):
        self.position = self.speed = 0.0

    def read(self):
        return [self.position, self.speed]

    def drive(self, force):
        shake = random.gauss(0, 1)
        self.speed += TICK * (100 * (force + shake) - 400 * self.position - 2 * self.speed)
        self.position += TICK * self.speed + random.gauss(0, 0.002)


class Link:
    """Publishes states and keeps the answer to the latest one."""

    def __init__(self, host, port):
        if hasattr(mqtt, "CallbackAPIVersion"):
            self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        else:
            self.client = mqtt.Client()
        self.answer = (None, SAFE)
        self.client.on_socket_open = lambda _client, _data, sock: sock.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )
        self.client.on_connect = lambda client, *_: client.subscribe(ROOT + "input")
        self.client.on_message = self.receive
        self.client.reconnect_delay_set(1, 2)
        self.client.connect_async(host, port, keepalive=5)
        self.client.loop_start()

    def receive(self, _client, _data, message):
        try:
            answer = json.loads(message.payload)
            seq, force = answer["seq"], float(answer["u"][0])
        except (ValueError, LookupError, TypeError):
            return
        if math.isfinite(force) and not message.retain:
            self.answer = (seq, force)

    def publish(self, seq, state, applied):
        self.client.publish(ROOT + "state", json.dumps({"seq": seq, "x": state, "u": [applied]}))

    def answer_to(self, seq):
        answered, force = self.answer
        return force if answered == seq else None


def run(plant, link):
    force, silent, deadline = SAFE, 0, time.monotonic()
    for seq in itertools.count():
        link.publish(seq, plant.read(), force)
        # Absolute deadlines do not drift. After a stall, carry on without catching up.
        deadline = max(deadline + TICK, time.monotonic() + TICK / 2)
        time.sleep(max(deadline - time.monotonic(), 0))

        answer = link.answer_to(seq)
        silent = silent + 1 if answer is None else 0
        if answer is not None:
            force = max(-LIMIT, min(LIMIT, answer))
        elif silent > HOLD:
            force = SAFE  # no safe value can cross a dead link, so the plant has its own
        plant.drive(force)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=1883)
    options = parser.parse_args()
    try:
        run(Spring(), Link(options.host, options.port))
    except KeyboardInterrupt:
        pass
