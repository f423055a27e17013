"""Many clients at once. A round marks a picture for a new recipient, and traces the copy back to them."""

from __future__ import annotations

import itertools
import multiprocessing
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

from underprint.batch.pool import become_worker
from underprint.keys import Key
from underprint.ledger import DEFAULT_OWNER, Ledger
from underprint.service.scratch_server import Client, ScratchServer

_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Pace:
    """Rounds that were completed, and the time that they took: on the clock, and on all the cores together."""

    rounds: int
    seconds: float
    cpu_seconds: float

    def __add__(self, other: Pace) -> Pace:
        return Pace(self.rounds + other.rounds, self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds)


def measure(folder: Path, pictures: list[bytes], clients: int, seconds: float) -> dict[str, object]:
    """The library runs before and after the service, for a quarter of its time each, to even out a drifting machine."""
    with ScratchServer(folder) as server:
        processes, key = len(server.workers()), server.host.vault.keys_of(DEFAULT_OWNER)[0].key
        library = _library_pace(folder / "before.db", key, pictures, processes, seconds / 4)
        service, observations = _service_pace(server, pictures, clients, seconds)
        library += _library_pace(folder / "after.db", key, pictures, processes, seconds / 4)
    return {
        "clients": clients,
        "workers": processes,
        **observations,
        "service_rounds_per_second": service.rounds / service.seconds,
        "library_rounds_per_second": library.rounds / library.seconds,
        "share_of_library": (service.rounds / service.seconds) / (library.rounds / library.seconds),
        # Other work on the machine distorts the clock, but hardly this. It counts the clients' work too.
        "share_of_library_by_cpu_time": (service.rounds / service.cpu_seconds) / (library.rounds / library.cpu_seconds),
        "cores_used_by_service": service.cpu_seconds / service.seconds,
        "cores_used_by_library": library.cpu_seconds / library.seconds,
    }


def _rounds(pictures: list[bytes], number: int, seconds: float) -> Iterator[tuple[bytes, str]]:
    end = time.monotonic() + seconds
    for count in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        yield pictures[(number + count) % len(pictures)], f"Recipient {number}-{count}"


def _library_pace(ledger: Path, key: Key, pictures: list[bytes], processes: int, seconds: float) -> Pace:
    Ledger(ledger).close()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        running = [pool.submit(_use_library, ledger, key, pictures, number, seconds) for number in range(processes)]
        total = sum((each.result() for each in running), Pace(0, 0, 0))
    return Pace(total.rounds, total.seconds / processes, total.cpu_seconds)


def _use_library(path: Path, key: Key, pictures: list[bytes], number: int, seconds: float) -> Pace:
    become_worker()
    ledger = Ledger(path)
    ledger.trace(ledger.mark(pictures[0], key).data, key)  # the first round pays for imports
    start, cpu_start, done = time.monotonic(), time.process_time(), 0
    for picture, recipient in _rounds(pictures, number, seconds):
        done += ledger.trace(ledger.mark(picture, key, recipient=recipient).data, key).recipient == recipient
    return Pace(done, time.monotonic() - start, time.process_time() - cpu_start)


def _service_pace(
    server: ScratchServer, pictures: list[bytes], clients: int, seconds: float
) -> tuple[Pace, dict[str, object]]:
    client, serving = server.client(DEFAULT_OWNER), [psutil.Process(server.process.pid), *server.workers()]

    def cpu_seconds() -> float:
        return time.process_time() + sum(sum(process.cpu_times()[:2]) for process in serving)

    megabytes, health_ms = [], []
    start, cpu_start = time.monotonic(), cpu_seconds()
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(_use_service, client, _rounds(pictures, number, seconds)) for number in range(clients)]
        while not all(each.done() for each in running):
            asked = time.perf_counter()
            client.request("GET", "/health")
            health_ms.append(1000 * (time.perf_counter() - asked))
            megabytes.append(sum(process.memory_info().rss for process in serving) / 10**6)
            time.sleep(_SAMPLE_SECONDS)
    outcomes = sum((each.result() for each in running), Counter[str]())
    pace = Pace(outcomes.pop("traced", 0), time.monotonic() - start, cpu_seconds() - cpu_start)
    quarter = max(1, len(megabytes) // 4)
    return pace, {
        "rounds": pace.rounds,
        "statuses": dict(outcomes),
        "megabytes_by_quarter": [round(max(megabytes[n * quarter :][:quarter], default=0)) for n in range(4)],
        "health_ms_median": statistics.median(health_ms),
        "health_ms_worst": max(health_ms),
    }


def _use_service(client: Client, rounds: Iterator[tuple[bytes, str]]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for picture, recipient in rounds:
        answer = client.upload("mark", picture=picture, recipient=recipient)
        outcomes[str(answer.status)] += 1
        if answer.status == 200:
            answer = client.upload("detect", picture=answer.data)
            outcomes[str(answer.status)] += 1
            trace = answer.json().get("trace")
            outcomes["traced"] += bool(trace and trace["record"]["recipient"] == recipient)
    return outcomes
