"""Logs a tuple for each request, for ever. docs/numba.md reads the trace."""

LOG: list[tuple[str, float]] = []


def parse(text: str) -> tuple[str, str]:
    name, value = text.split("=")
    return name, value


def audit(name: str, value: str) -> None:
    LOG.append((name.upper(), float(value)))


for request in range(20_000):
    name, value = parse(f"user{request}={request}")
    audit(name, value)
