import importlib
import signal
import threading

import pytest

from qlearn.engine.threads import interruptibly


def test_ctrl_c_does_not_wait_for_a_long_call():
    importlib.import_module("polars")  # its handler makes the system resume an interrupted wait
    released, finished = threading.Event(), []

    def deaf():
        previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # as native code is
        released.wait(0.2)  # until the caller is waiting
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        finished.append(released.wait(20))
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)

    with pytest.raises(KeyboardInterrupt):
        interruptibly(10**9, deaf)
    assert not finished
    released.set()


def test_a_long_call_gives_its_result_or_its_error():
    assert interruptibly(10**9, int, "11", base=2) == 3
    with pytest.raises(ValueError, match="invalid literal"):
        interruptibly(10**9, int, "x")
