"""Handing pieces to threads, processes or the user's executor, and taking them back."""

import contextlib
import functools
import itertools
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from qlearn.errors import QlearnError
from qlearn.learning.agents import Agent
from qlearn.studies import shipping
from qlearn.studies.plan import Figures, Piece, Plan
from qlearn.studies.running import run_piece

_AHEAD_FOR_EACH_WORKER, _AHEAD_FOR_AN_EXECUTOR = 4, 4096
_POLL_SECONDS = 0.2


class Crew(NamedTuple):
    """`ahead` is how many pieces may be handed out and not yet back. If the work is cut short,
    a crew that `withdraws` has those cancelled."""

    submit: Callable[[Piece], Future[Figures]]
    ahead: int
    withdraws: bool = True


def is_dask_client(executor: object) -> bool:
    return hasattr(executor, "get_executor") and hasattr(executor, "scheduler_info")


def require_executor(given: object) -> None:
    if not (given is None or isinstance(given, Executor) or is_dask_client(given)):
        raise QlearnError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {given!r}."
        )


@contextlib.contextmanager
def threads(plan: Plan, count: int) -> Iterator[Crew]:
    cancelled, pool = threading.Event(), ThreadPoolExecutor(count, "qlearn-sweep")
    try:
        yield Crew(
            lambda piece: pool.submit(run_piece, plan, piece, cancelled),
            _AHEAD_FOR_EACH_WORKER * count,
        )
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)  # one may be compiling


@contextlib.contextmanager
def processes(plan: Plan, agents: list[Agent], count: int) -> Iterator[Crew]:
    """Loky's neither fork nor run the user's script again, so it needs no `__main__` guard."""
    import loky  # type: ignore[import-untyped]

    pool = loky.ProcessPoolExecutor(count, initializer=_serve, initargs=(os.getpid(),))
    try:
        with borrowed(plan, agents, pool) as crew:
            # Loky fails to kill its workers if one of its futures has been cancelled.
            yield Crew(crew.submit, _AHEAD_FOR_EACH_WORKER * count, withdraws=False)
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def borrowed(plan: Plan, agents: list[Agent], executor: Any) -> Iterator[Crew]:
    """The executor stays open: it is its owner's."""
    parcel = shipping.packed((plan, agents))
    label = shipping.label_of(parcel)

    def submit(piece: Piece) -> Future[Figures]:
        try:
            without_agent = piece._replace(agent=None)  # type: ignore[arg-type]
            return executor.submit(shipping.run_shipped, label, parcel, without_agent)  # type: ignore[no-any-return]
        except BrokenExecutor:
            raise
        except RuntimeError as error:
            raise QlearnError(f"The executor takes no work: {error}.") from error

    if is_dask_client(executor):
        if executor.status != "running":
            raise QlearnError(f"The Dask client is {executor.status}.")
        # As a task the parcel travels once, and unlike scattered data it survives a lost worker.
        parcel = executor.submit(functools.partial(bytes, parcel), pure=False)
        executor = executor.get_executor(pure=False)
    yield Crew(submit, _AHEAD_FOR_AN_EXECUTOR)


def _killed_worker() -> type[Exception]:
    """Dask's error for a task whose workers died, without the cost of importing Dask."""
    return getattr(sys.modules.get("distributed"), "KilledWorker", BrokenExecutor)


def finished(crew: Crew, pieces: Iterable[Piece]) -> Generator[tuple[Piece, Figures], None, None]:
    """Pieces as they come back. Closing the iterator withdraws those that have not begun."""
    waiting, pending = iter(pieces), dict[Future[Figures], Piece]()
    arrivals = queue.SimpleQueue[Future[Figures]]()
    try:
        while True:
            for piece in itertools.islice(waiting, crew.ahead - len(pending)):
                pending[future := crew.submit(piece)] = piece
                future.add_done_callback(arrivals.put)
            if not pending:
                return
            try:
                future = arrivals.get(timeout=_POLL_SECONDS)  # Windows ignores Ctrl-C meanwhile
            except queue.Empty:
                continue
            yield pending.pop(future), future.result()
    except (BrokenExecutor, _killed_worker()) as error:
        raise QlearnError(
            "A worker process died: it may have run out of memory. With a store, the same call "
            f"goes on from the finished runs. The executor said: {error}"
        ) from error
    finally:
        for future in pending if crew.withdraws else ():
            future.cancel()
