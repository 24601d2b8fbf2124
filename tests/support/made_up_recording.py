"""Writes recordings that are large in one way, from docs/format.md alone. A tick is a nanosecond."""
from pathlib import Path
from typing import Callable, Dict, Iterable, Iterator, List, Sequence, Tuple

from made_up_heap import record, varint
from recording_file import CALLS, DEFINITIONS, EVENTS, Chunk, file_header
from toolchain import cached

ACTIVITY, FIRST_METHOD, CHUNK_BYTES, MS = 5, 16, 32_000, 1_000_000


class Recording:
    def __init__(self) -> None:
        self.chunks: List[bytes] = []
        self.now, self.process = 0, 0

    def later(self, ticks: int = MS) -> int:
        self.now += ticks
        return self.now

    def chunk(self, kind: int, payload: bytes, thread: int = 0) -> None:
        fields = [0, 0, kind, thread, thread, len(self.chunks), self.process, self.now, self.now, 10 ** 9]
        self.chunks.append(Chunk(0, fields, payload).encode())

    def records(self, kind: int, records: Iterable[bytes]) -> None:
        payload = bytearray()
        for one in records:
            payload += one
            if len(payload) > CHUNK_BYTES:
                self.chunk(kind, bytes(payload))
                payload.clear()
        self.chunk(kind, bytes(payload))

    def begin(self, methods: int = 200, stacks: int = 2000, threads: int = 4, branches: int = 3, pid: int = 0) -> None:
        """A process. Its stacks are a tree, of which each node has so many branches."""
        self.process += 1

        def definitions() -> Iterator[bytes]:
            yield record(1, pid or self.process, 0, self.now, "Shop", "", "10.0.0",
                         "events,calls,cpu,wall,alloc,exceptions,locks")
            yield record(7, 1, 0, "Shop", "Shop.dll", "1") + record(8, 1, 0, "1")
            for row in range(1, methods + 1):
                kind, name = f"Shop.T{row // 10}", f"M{row % 5}"  # each has an overload
                signature = f"(Shop.A{row % 2}) -> System.Void"
                yield (record(9, 1, row // 10 + 2, kind) + record(10, 1, row, row // 10 + 2, 0, 0, name, signature) +
                       record(11, 1, row, FIRST_METHOD + row, 0) + record(16, row, 1, 1, row, kind, name, signature) +
                       record(17, row, row, 1) + record(20, row, row, "Shop.cs") + record(35, row, f"Shop.A{row}"))
            for stack in range(1, stacks + 1):
                yield record(18, stack, (stack + branches - 2) // branches, stack % methods + 1)
            for thread in range(1, threads + 1):
                yield record(6, thread, 1000 + thread, f"Worker {thread}")

        self.records(DEFINITIONS, definitions())

    def end(self) -> None:
        self.chunk(DEFINITIONS, record(2, self.later(), 1) + record(3, 0, 0))

    def close(self) -> bytes:
        self.process = 0
        self.chunk(DEFINITIONS, record(4, 0))
        return file_header(1) + b"".join(self.chunks)

    def calls(self, rows: Sequence[int], times: int = 1, thread: int = 1) -> None:
        """Those methods, in nests of five, so many times over."""
        nests = [rows[at:at + 5] for at in range(0, len(rows), 5)]
        blocks = [(b"".join(b"".join(b"\x7f" + varint(FIRST_METHOD + row) for row in nest) + b"\x7e" * len(nest)
                            for nest in nests[at:at + 1000]), sum(map(len, nests[at:at + 1000])))
                  for at in range(0, len(nests), 1000)]
        made = 0
        for steps, count in blocks * times:
            prologue = b"".join(map(varint, [self.now, 0, made, 0, 0]))
            made += count
            self.later(count * 2 * 63)
            self.chunk(CALLS, prologue + steps, thread)

    def activity(self, places: Iterable[Tuple[int, int, int]]) -> None:
        """For each thread, stack and type: a sample, a wait, an allocation, an exception and a lock."""
        def records() -> Iterator[bytes]:
            for thread, stack, kind in places:
                now, name = self.later(), f"Shop.A{kind}"
                yield (record(22, now, thread, 1, 0) + record(21, now, thread, stack, MS // 2) +
                       record(31, now, thread, stack, kind, 24, 100_000) + record(23, now, thread, stack, name, name) +
                       record(24, now + 9, thread, 1, name) + record(25, now + 10, thread, stack, 1, name) +
                       record(26, now + 1000, thread) + record(22, now + MS // 2, thread, 3, stack))

        self.records(ACTIVITY, records())


def with_calls(file: Recording, count: int) -> None:
    file.begin()
    file.calls([1 + number * number % 199 for number in range(5000)], count // 5000)


def with_depth(file: Recording, count: int) -> None:
    """Of calls, and of the one stack that is sampled."""
    file.begin(stacks=count, branches=1)
    file.chunk(CALLS, bytes(5) + b"".join(b"\x03" + varint(FIRST_METHOD + 1 + level % 100) for level in range(count)) +
               b"\x02" * count, 1)
    file.activity([(1, count, 1)])


def with_frames(file: Recording, count: int) -> None:
    """A stack of each depth up to that."""
    file.begin(stacks=count, branches=1)
    file.records(ACTIVITY, (record(21, file.later(), 1, stack, MS) for stack in range(1, count + 1)))


def with_samples(file: Recording, count: int) -> None:
    file.begin()
    file.activity((1 + number % 4, 1 + number % 1999, 1 + number % 50) for number in range(count))


def with_stacks(file: Recording, count: int) -> None:
    file.begin(stacks=count, branches=10)
    file.activity((1, stack, 1) for stack in range(1, count + 1))


def with_events(file: Recording, count: int) -> None:
    file.begin()
    file.records(EVENTS, (record(13, 11, file.later(), 0, 1, f"mark {number}", "") +
                          record(14, file.later(), MS // 2, MS // 2, 1, number % 3, 0, number + 9, number + 1)
                          for number in range(count // 2)))


def with_methods(file: Recording, count: int) -> None:
    file.begin(methods=count, stacks=count, branches=10)
    file.calls(range(1, count + 1))
    file.activity((1, number, number) for number in range(1, count + 1))


def with_threads(file: Recording, count: int) -> None:
    file.begin(threads=count)
    for thread in range(1, count + 1):
        file.calls(range(1, 11), thread=thread)
    file.activity((1 + number % count, 1 + number % 7, 1) for number in range(2 * count))


def with_processes(file: Recording, count: int) -> None:
    for left in reversed(range(count)):
        file.begin(methods=20, stacks=20)
        file.calls(range(1, 21))
        file.activity((1, stack, 1) for stack in range(1, 21))
        if left:
            file.end()


def with_tests(file: Recording, count: int) -> None:
    file.begin()
    file.records(DEFINITIONS, (record(140, test, 0, f"Shop.Tests.T{test}") for test in range(1, count + 1)))
    start = file.now
    file.activity((1, 1 + number % 1999, 1) for number in range(count))
    file.records(EVENTS, (record(141, start + test * MS - 5, 1, test, 1) +
                          record(141, start + test * MS + MS // 2, 1, test, 4) for test in range(1, count + 1)))


SHAPES: Dict[str, Callable[[Recording, int], None]] = {
    name[len("with_"):]: shape for name, shape in list(globals().items()) if name.startswith("with_")}


def made_up(shape: str, count: int) -> Path:
    def write(folder: Path) -> None:
        file = Recording()
        SHAPES[shape](file, count)
        file.end()
        (folder / "made-up.clrs").write_bytes(file.close())

    return cached(f"made-up-{shape}-{count}", [Path(__file__)], write) / "made-up.clrs"
