from tests.support.logs import LOGS


def test_a_cause_in_a_file_is_exit_0(project):
    project.write("ci.log", LOGS["several"].encode("utf-16"))
    run = project.rocmenv("explain", "ci.log", "--json").succeeded()
    assert run.json["ok"] is False
    assert run.finding("component-missing")["file"] == "ci.log"


def test_standard_input_with_no_known_cause_is_exit_0_and_stays_text(project):
    run = project.rocmenv("explain", stdin="a.c:1:1: error: \x07\x9b2J oops\n").succeeded()
    assert (
        run.stdout
        == "no known cause in <stdin>\n  first error: <stdin>:1  a.c:1:1: error: \\x07\\x9b2J oops\n"
    )


def test_a_log_that_cannot_be_read_is_exit_2(project):
    run = project.rocmenv("explain", "absent.log")
    assert run.status == 2
    assert "cannot read absent.log: No such file" in run.stderr
