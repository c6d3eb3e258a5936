"""BLAS has one thread while anything learns, and its own number afterwards."""

import subprocess
import sys

# In a process of its own, where numpy's is the only BLAS.
CODE = """
import time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from bnql.learning.choosing import learn_network
from bnql.engine.running.threads import one_blas_thread

def require(count):
    assert all(library["num_threads"] == count for library in threadpool_info())

threadpool_limits(2)
learn_network({"a": np.arange(20.0), "b": np.arange(20.0)}, progress=lambda share: require(1))
require(2)

def enter_and_leave(number):
    with one_blas_thread():
        time.sleep(number % 3 / 1000)

with ThreadPoolExecutor(4) as pool:
    list(pool.map(enter_and_leave, range(300)))
require(2)
threadpool_limits(1)  # which the host must still be able to do
require(1)
"""


def test_the_hosts_threads_are_restored():
    subprocess.run([sys.executable, "-c", CODE], check=True)
