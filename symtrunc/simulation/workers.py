"""Pieces of work, shared out and taken back in order, so that no result depends on who did them."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

lazy from distributed import Client

from symtrunc.errors import ArgumentError, UnavailableError
from symtrunc.sequential.rule import Rule

type Progress = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""

_IN_FLIGHT = 256
_thread = threading.local()


class Parcel:
    """A rule on its way to a worker. A process unpacks each rule once, and so keeps its compiled code."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (_packed(self.rule),)


@lru_cache(maxsize=8)
def _packed(rule: Rule) -> bytes:
    return pickle.dumps(rule)


@lru_cache(maxsize=8)
def _unpacked(packed: bytes) -> Parcel:
    return Parcel(pickle.loads(packed))


@contextmanager
def opened(executor: Any) -> Iterator[Executor]:
    """Yield an executor for None, a number of threads, an executor, a Dask client or its address."""
    with ExitStack() as stack:
        if isinstance(executor, str):
            if not find_spec("distributed"):
                raise UnavailableError("A scheduler's address needs Dask: pip install 'symtrunc[dask]'.")
            try:
                executor = stack.enter_context(Client(executor, set_as_default=False))
            except (OSError, ValueError) as error:
                raise ArgumentError(f"No Dask scheduler answers at {executor!r}: {error}") from error
        if hasattr(executor, "get_executor"):
            executor = executor.get_executor(pure=False)
        elif executor is None or (type(executor) is int and executor > 0):
            threads, unwanted = executor or os.process_cpu_count(), threading.Event()
            executor = ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "unwanted", unwanted))
            stack.enter_context(executor)
            stack.callback(unwanted.set)
        elif not hasattr(executor, "submit"):
            raise ArgumentError(
                "executor must be a number of threads, a concurrent.futures executor, a Dask client or the "
                f"address of a Dask scheduler, not {executor!r}."
            )
        yield executor


def leave_if_unwanted() -> None:
    """End a piece on one of our own threads once its caller has left, as after Ctrl-C."""
    if hasattr(_thread, "unwanted") and _thread.unwanted.is_set():
        raise CancelledError


@contextmanager
def in_order[Result](executor: Executor, tasks: Iterable[Callable[[], Result]]) -> Iterator[Iterator[Result]]:
    """Yield the tasks' results. Only a few are ever waiting, and those are cancelled if the block is left."""
    waiting: deque[Future[Result]] = deque()

    def results() -> Iterator[Result]:
        for task in tasks:
            waiting.append(executor.submit(task))
            if len(waiting) >= _IN_FLIGHT:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    try:
        yield results()
    finally:
        for future in waiting:
            future.cancel()
