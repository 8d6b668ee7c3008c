from pathlib import Path

from rocmenv.base import process
from tests.support.waiting import soon


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_time_limit_stops_grandchildren_that_ignore_term():
    result = process.run(["sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"], timeout=1)
    assert result.timed_out
    assert not result.ok
    assert soon(lambda: not is_running(int(result.stdout)))


def test_a_missing_program_is_a_result():
    result = process.run(["no-such-program"], timeout=5)
    assert result.status == 127
    assert "no-such-program" in result.stderr


def test_stderr_is_followed_and_kept_and_invalid_bytes_survive():
    seen = []
    result = process.run(
        ["sh", "-c", r"cat; printf 'a\nb\n' >&2"], timeout=5, stdin="x\udcff", on_stderr=seen.append
    )
    assert (result.stdout, result.stderr, seen) == ("x\udcff", "a\nb\n", ["a\n", "b\n"])
