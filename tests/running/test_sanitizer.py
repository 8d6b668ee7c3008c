"""What the sanitizer of `--emulate` reads. test_emulation.py and test_real_emulator.py run it."""

from rocmenv.running import races
from rocmenv.running.start import last_words
from tests.support.project import CHECKOUT

REPORT = CHECKOUT / "tests/data/race.log"


def test_only_a_race_in_lds_between_two_waves_counts(tmp_path):
    (race,) = races.in_log(REPORT)
    assert race.places == (0x4D00009A1C, 0x4D00009A28)
    text = REPORT.read_text()
    for other in (text.replace("type=LDS", "type=VGPR"), text.replace("<-- wave 3", "<-- wave 0")):
        (tmp_path / "race.log").write_text(other)
        assert races.in_log(tmp_path / "race.log") == []


def test_a_failure_is_quoted_in_the_programs_own_words():
    noise = ":1:rocdevice.cpp            :3340: 12772472404 us:  Unknown Event Type \n"
    assert last_words(f"3 are wrong\n{noise}make: *** [Makefile:2: test] Error 1\n") == "3 are wrong"
    others = (
        "    Start 2: b\n2/2 Test #2: b ....   Passed    0.00 sec\n\n50% tests passed\nErrors while running"
    )
    assert last_words(f"3 are wrong\n\n{others}") == "3 are wrong"
    assert last_words(noise) is None
