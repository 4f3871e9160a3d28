"""Workers never hang, never outlive their parent, and start from any kind of program."""

import ntpath
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, write_lines

import lbmetrics as lb
from lbmetrics.base.files import seen_from
from lbmetrics.discovery.grouping import common_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's signals and /proc")
# Another thread rules out a fork, so each worker is then a new Python, as it is on macOS and Windows.
STARTS = {
    "forked": "",
    "spawned": "import threading, time; threading.Thread(target=time.sleep, args=(999,), daemon=True).start()",
}


def wait_for(test):
    deadline = time.monotonic() + 120
    while not (found := test()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def running_in(session):
    """The processes of a session, without the trackers of semaphores, which end after all others."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, _, _, own_session, *_ = (folder / "stat").read_text().rpartition(")")[2].split()
            if int(own_session) == session and state != "Z":
                found[int(folder.name)] = b"resource_tracker" in (folder / "cmdline").read_bytes()
        except OSError:
            continue
    return found


def run_quietly(program, in_each_worker=""):
    """`in_each_worker` is code that Python runs as a worker starts, whether that is forked or spawned."""
    imports = """
import itertools, multiprocessing, os, signal, sys, threading, time
from contextlib import suppress
from lbmetrics import ServiceError, evaluate
def summaries(text="a b", count=3000):  # enough for two jobs
    return ({"task": "qmsum", "pred": text, "answers": [text]} for _ in range(count))
def scores_rightly(rows, **options):
    return evaluate(rows, jobs=2, **options).overall > 0.99"""
    start_up = f"""
import os, signal, sys, threading, time
def set_up():
    exec({in_each_worker!r}, globals())
os.register_at_fork(after_in_child=set_up)
if "--process-name" in sys.orig_argv:
    set_up()"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(start_up, encoding="utf-8")
        command, environment = [sys.executable, "-c", imports + program], {**os.environ, "PYTHONPATH": folder}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    text = " ".join(f"w{n % 97}{'.' * (n % 9 == 0)}" for n in range(900))
    rows = ({"pred": f"{n} {text}", "answers": [text]} for n in range(6000))
    return write_lines(tmp_path_factory.mktemp("run") / "qmsum.jsonl", rows)


@pytest.fixture(params=STARTS)
def busy(request, long_run):
    """A command whose two workers have only just started. After the test, nothing of it may be left."""
    code = f"{STARTS[request.param]}\nimport signal, sys, lbmetrics.cli\n"
    code += "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(lbmetrics.cli.main())"
    command = [sys.executable, "-c", code, "score", long_run, "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes) as process:

        def both_workers():
            others = running_in(process.pid)
            workers = [pid for pid, is_tracker in others.items() if pid != process.pid and not is_tracker]
            # A tracker that has not yet loaded its own program looks like a worker, but only for a moment.
            return len(workers) == 2 and sum(others.values()) in (0, 2) and workers

        try:
            yield process, wait_for(both_workers)
            wait_for(lambda: not running_in(process.pid))
        finally:
            for pid in running_in(process.pid):
                os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("pauses", [(0,), (0.5, 0.002, 0.02)], ids=["as they start", "again and again"])
def test_ctrl_c_ends_the_command_quietly(busy, pauses):
    process, _ = busy
    for pause in pauses:
        time.sleep(pause)
        os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode in (130, -signal.SIGINT)  # the last may come as Python exits; a shell shows both as 130


def test_workers_end_when_the_command_is_killed(busy):
    process, workers = busy
    process.kill()
    assert wait_for(lambda: running_in(process.pid).keys().isdisjoint(workers))


def test_a_killed_worker_gets_one_line(busy):
    process, workers = busy
    time.sleep(0.2)
    os.kill(workers[0], signal.SIGKILL)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (2, "")
    assert err.count("\n") == 1
    assert "--jobs 1" in err


PROGRAMS = {
    "another thread holds a lock that scoring needs": """
import threading
from lbmetrics.text import jieba_model
jieba_model._LOADING = threading.Lock()  # a plain one, like a library's, which a fork would copy while it is held
holding = threading.Event()
def hold():
    with jieba_model._LOADING:
        holding.set()
        threading.Event().wait()
threading.Thread(target=hold, daemon=True).start()
holding.wait()
print(overall(2))""",
    "no guard, where processes are spawned": f"""
{STARTS["spawned"]}
import multiprocessing
multiprocessing.set_start_method("spawn")
print(overall(2))""",
    "inside a pool": """
import multiprocessing
def after_long_work(jobs):  # which would start workers anywhere else
    lbmetrics.evaluate([{"task": "qmsum", "pred": "a b " * 500, "answers": ["a b"]}] * 20_000, jobs=jobs)
    return overall(jobs)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*set(pool.map(after_long_work, [None, 2])))""",
    "off the main thread": """
from concurrent.futures import ThreadPoolExecutor
print(ThreadPoolExecutor().submit(overall, 2).result())""",
    "in a thread that outlives the script": """
import threading
def later():
    threading.main_thread().join()
    print(overall(2))
threading.Thread(target=later).start()""",
    "in an executor that outlives the script": """
import time
from concurrent.futures import ThreadPoolExecutor
ThreadPoolExecutor().submit(lambda: time.sleep(0.5) or print(overall(2)))""",
    **{
        f"with both outputs sent to memory, {start}": f"""
{STARTS[start]}
import contextlib, io
with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    result = overall(2)
print(result)"""
        for start in STARTS
    },
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_any_program_may_ask_for_workers(tmp_path, name):
    start = (
        f"import lbmetrics\ndef overall(jobs):\n    return lbmetrics.evaluate({str(EXAMPLE)!r}, jobs=jobs).overall\n"
    )
    (script := tmp_path / "script.py").write_text(start + PROGRAMS[name], encoding="utf-8")
    environment = {**os.environ, "PYTHONPATH": str(Path(lb.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=120, check=True
    )
    assert float(done.stdout) == lb.evaluate(EXAMPLE).overall


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt"])
def test_workers_leave_no_thread_behind(start, ending):
    """One would rule out the next fork. If Python's exit cut it off, loky would warn of a leaked semaphore."""
    run_quietly(f"""
{STARTS[start]}
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as many scripts do, so that a write to a dead worker would end them
threads = threading.enumerate()
def after_a_job(done, share):
    assert multiprocessing.active_children()
    {ending}
rows = ({{**row, "pred": f"{{n}} more than a pipe holds " * 100}} for n, row in enumerate(summaries()))
with suppress(KeyboardInterrupt):
    evaluate(rows, jobs=2, progress=after_a_job)
assert threading.enumerate() == threads""")


@pytest.mark.parametrize("start", STARTS)
def test_a_worker_that_dies_half_way_through_a_result(start):
    dying = """
from multiprocessing.connection import Connection
def send_half(pipe, data):
    os.write(pipe.fileno(), data[: len(data) // 2])
    os.kill(os.getpid(), signal.SIGKILL)
Connection._send = send_half"""
    program = f"""
{STARTS[start]}
threads = threading.enumerate()
try:
    sys.exit(f"it scored: {{scores_rightly(summaries())}}")
except ServiceError as error:
    assert "was killed" in str(error)
assert (multiprocessing.active_children(), threading.enumerate()) == ([], threads)"""
    run_quietly(program, dying)


@pytest.mark.parametrize("which", [0, 1])
def test_a_worker_that_dies_after_the_last_job(which):
    run_quietly(f"""
def kill_at_the_end(done, share):
    if done == 3000:
        time.sleep(0.2)  # one of them now holds the lock of the queue of jobs
        multiprocessing.active_children()[{which}].kill()
assert evaluate(summaries(), jobs=2, progress=kill_at_the_end).overall > 0
assert (multiprocessing.active_children(), threading.active_count()) == ([], 1)""")


def test_a_thread_finishes_its_jobs_when_the_script_ends_among_them():
    run_quietly("""
first_is_sent = threading.Event()
def rows():
    yield from itertools.chain(summaries(), summaries())
    assert multiprocessing.active_children()
    first_is_sent.set()
    threading.main_thread().join()
    yield from summaries()
def score():
    assert scores_rightly(rows())
threading.Thread(target=score).start()
first_is_sent.wait()""")


@pytest.mark.parametrize("function", ["_find_and_load", "start", "_adjust_process_count", "result_of", "stop"])
def test_a_thread_finishes_its_jobs_wherever_it_is_when_the_script_ends(function):
    """`_find_and_load` is Python's own function, here on its way to importing loky."""
    program = f"""
script_may_end = threading.Event()
def end_script_there(frame, event, _):
    name = frame.f_code.co_name
    if (event, name) == ("call", {function!r}) and (name != "_find_and_load" or frame.f_locals["name"] == "loky"):
        sys.setprofile(None)
        script_may_end.set()
        time.sleep(0.3)
def score():
    sys.setprofile(end_script_there)
    assert scores_rightly(summaries())
threading.Thread(target=score).start()
assert script_may_end.wait(60)"""
    # This thread keeps a worker from ending unless it is killed.
    run_quietly(program, "threading.Thread(target=time.sleep, args=(999,), daemon=False).start()")


def test_a_thread_finishes_its_jobs_when_the_function_of_a_child_process_ends_among_them():
    run_quietly("""
first_is_sent = threading.Event()
def rows():
    yield from itertools.chain(summaries(), summaries())
    first_is_sent.set()
    time.sleep(0.5)
    yield from summaries()
def score():
    assert scores_rightly(rows())
def child():
    threading.Thread(target=score).start()
    first_is_sent.wait()
multiprocessing.get_context("fork").Process(target=child).start()""")


def test_a_daemon_process_that_knows_no_parent_does_its_own_jobs():
    """That is how the workers of Celery's default pool look to `multiprocessing`."""
    run_quietly("""
multiprocessing.current_process().daemon = True
assert scores_rightly(summaries())
assert os.times().children_user == 0""")


def test_workers_whose_start_is_cut_short_by_the_end_of_the_script_are_stopped_at_once():
    """Otherwise they would print tracebacks, on finding that the script has removed their locks."""
    run_quietly("""
script_may_end = threading.Event()
def end_script_there(frame, event, _):
    if (event, frame.f_code.co_name) == ("call", "_start_executor_manager_thread"):
        sys.setprofile(None)
        script_may_end.set()
        threading.main_thread().join()
def check_workers(done, share):
    for worker in multiprocessing.active_children():
        worker.join(10)  # a killed process takes a moment to go
    assert not multiprocessing.active_children()
def score():
    sys.setprofile(end_script_there)
    assert scores_rightly(summaries(), progress=check_workers)
threading.Thread(target=score).start()
assert script_may_end.wait(60)""")


def test_an_error_from_the_programs_own_ctrl_c_handler_is_not_lost():
    """click's `Abort` is such an error."""
    run_quietly("""
import loky
def abort(*_):
    raise RuntimeError("aborted")
def submit(*arguments, really=loky.ProcessPoolExecutor.submit):
    if next(submitted) == interrupted:
        signal.raise_signal(signal.SIGINT)
    return really(*arguments)
signal.signal(signal.SIGINT, abort)
loky.ProcessPoolExecutor.submit = submit
for interrupted in range(3):
    submitted = itertools.count()
    try:
        sys.exit(scores_rightly(summaries()) + 1)
    except RuntimeError as error:
        assert error.args == ("aborted",)""")


def test_a_worker_that_grows_is_kept():
    program = """
def rows():
    yield from summaries(count=7000)
    workers = set(multiprocessing.active_children())
    for _ in range(3):
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        yield from summaries(count=7000)
    assert set(multiprocessing.active_children()) == workers != set()
assert scores_rightly(rows())"""
    run_quietly(program, 'threading.Timer(1.5, lambda: setattr(sys, "kept", b"x" * 400_000_000)).start()')


@pytest.mark.parametrize("name", ["ExecutorManagerThread", "QueueFeederThread"])
def test_a_thread_that_cannot_start_is_an_error(name):
    code = f"""
import sys, threading, lbmetrics.cli
def start(thread, really=threading.Thread.start):
    if thread.name == {name!r}:
        raise RuntimeError("can't start new thread")
    really(thread)
threading.Thread.start = start
sys.exit(lbmetrics.cli.main())"""
    command = [sys.executable, "-c", code, "score", EXAMPLE, "--jobs", "2"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--jobs" in done.stderr.splitlines()[-1]


def test_workers_that_cannot_all_start_get_one_line():
    code = "import resource, sys, lbmetrics.cli; resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30))\n"
    command = [sys.executable, "-c", f"{code}sys.exit(lbmetrics.cli.main())", "score", EXAMPLE, "--jobs", "32"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "32 workers could not start" in done.stderr


def test_ctrl_c_at_any_step_of_handing_out_jobs_stops_the_workers():
    """Python looks for Ctrl-C whenever a function in C returns, and that function may have just taken a lock."""
    run_quietly("""
import gc, re
gc.disable()  # or a step could fall in the finalizer of an earlier round's pool, where Python drops any exception
signal.signal(signal.SIGINT, signal.default_int_handler)
OF_WORKERS = re.compile("loky|concurrent|multiprocessing|threading|queue|pool|interrupts")
def count_down(frame, event, _):
    global steps_left
    steps_left -= event == "c_return" and bool(OF_WORKERS.search(frame.f_code.co_filename))
    if not steps_left:
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
def rows():
    for row in summaries("a" * 2_100_000, count=4):  # each is a job
        if multiprocessing.active_children():
            sys.setprofile(count_down)
        yield row
for step in itertools.count(1):
    gc.collect()
    steps_left = step
    with suppress(KeyboardInterrupt):
        evaluate(rows(), jobs=2, progress=lambda done, share: done == 4 and sys.setprofile(None))
        assert steps_left, "the Ctrl-C was lost"
        break
    assert (multiprocessing.active_children(), threading.active_count()) == ([], 1)
assert step > 20""")


def test_a_small_run_stays_in_one_process():
    code = f"import sys, lbmetrics; lbmetrics.evaluate({str(EXAMPLE)!r}, jobs=None); sys.exit('loky' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_paths_on_two_drives(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        folder, shown = common_folder([r"C:\runs\a.jsonl", r"D:\runs\b.jsonl"]), seen_from(r"C:\runs", r"D:\b.jsonl")
    assert folder == Path()
    assert shown == r"D:\b.jsonl"
