"""Serve requests and keep a log of them: many small objects, some of which stay."""

import json

log: list[tuple[str, float]] = []


def parse(number: int) -> dict[str, object]:
    request: dict[str, object] = json.loads(f'{{"id": {number}, "tags": ["a", "user{number}"]}}')
    return request


def handle(number: int) -> int:
    body = "".join(f"{key}={value}" for key, value in parse(number).items())
    log.append((f"request {number}", float(number)))
    return len(body)


print(sum(handle(number) for number in range(200_000)))
