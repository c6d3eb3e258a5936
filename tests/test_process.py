"""The command as a process: its limits, its streams, signals, and a cluster that fails."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from models import AB, ROOT

from bnql.engine.running.tasks import Work
from bnql.errors import Error
from bnql.fronts import cluster

BNQL = [sys.executable, "-m", "bnql"]


def in_shell(template, text):
    arguments = ["sh", "-c", template, "sh", *BNQL, "-e", text]
    return subprocess.run(arguments, capture_output=True, text=True, cwd=ROOT)


def test_the_package_runs_from_the_root_of_a_clone():
    assert in_shell('"$@"', AB + "P(A=y)").stdout == "P(A=y) = 0.3\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_the_default_memory_limit_sees_ulimit():
    names = [f"X{number}" for number in range(27)]
    roots = "".join(f"cpt {name} = [0.4, 0.6]\n" for name in names)
    text = f"var {', '.join(names)}\n{roots}P({', '.join(names)})"
    done = in_shell('ulimit -v 1048576; OPENBLAS_NUM_THREADS=1 "$@"', text)
    assert done.returncode == 1 and "MB" in done.stderr.partition("over the limit of")[2]


def test_closed_streams():
    done = in_shell('"$@" >&-', AB + "P(A)")
    assert done.returncode == 1 and done.stderr.startswith("error: cannot write the output")
    assert "Traceback" not in done.stderr
    assert in_shell('"$@" 2>&- <&-', AB + "P(A=y)").stdout == "P(A=y) = 0.3\n"


def test_sigterm_leaves_no_unfinished_file(tmp_path):
    text = f'{AB}sample 1000000000 into "{tmp_path}/o.csv"'
    with subprocess.Popen([*BNQL, "-e", text], cwd=ROOT) as process:
        while process.poll() is None and not any(one.stat().st_size for one in tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (143, [])


@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
def test_data_is_not_a_script(command, name):
    Path(name).write_text("A,B\ny,n\n")
    status, _, err = command(name)
    assert status == 1 and "fit" in err and "predict" in err


class Nothing(Work):
    def __call__(self, task):
        return task


def test_losing_the_last_worker_is_an_error(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "_RESTART_SECONDS", 0.2)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with (
        LocalCluster(n_workers=1, protocol="tcp", **options) as local,
        cluster.dask_runtime(local.scheduler_address) as runtime,
    ):
        local.scale(0)
        while local.scheduler.workers:
            time.sleep(0.01)
        with pytest.raises(Error, match="has no workers"):
            list(runtime.map(Nothing(), [1]))
