import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocmenv.base.errors import UserError
from rocmenv.project import config

CLEAN = 'archs = ["gfx1100", "gfx1200"]\ncomponents = ["rocwmma", "hipblas"]\n'
TARGET = 'archs = ["gfx1100"]\n[[target]]\nname = "a"\nsources = ["a.hip"]\n[[target]]\nname = "b"\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "rocmenv.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return config.load(path)

    return load


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        'archs = ["GFX1100", " gfx1200 ", "gfx1100"]\ncomponents = ["rocWMMA", "hipBLAS ", "rocwmma"]',
        'archs = "gfx1100;gfx1200"\ncomponents = "rocwmma, hipblas"',
        'archs = ["gfx1100,gfx1200,"]\ncomponents = ["rocwmma hipblas", ""]',
    ],
)
def test_typed_forms_give_the_clean_result(load, text):
    read = load(text)
    assert (read.archs, read.components) == (["gfx1100", "gfx1200"], ["rocwmma", "hipblas"])


def test_target_ids_generic_targets_and_archs_beyond_the_catalogue(load):
    read = load('archs = ["gfx90a:xnack-:SRAMECC+", "gfx11-generic", "gfx1250"]')
    assert read.archs == ["gfx90a:sramecc+:xnack-", "gfx11-generic", "gfx1250"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('# arch\narch = ["gfx1100"]', 2, ['"arch"', '"archs"']),
        ('archs = [\n"gfx1100",\n"gxf1031",\n]', 3, ['"gxf1031"', '"gfx1031"']),
        ('archs = ["1100"]', 1, ['"gfx1100"']),
        ('archs = ["gfx1100:xnack+"]', 1, ["no features"]),
        ('archs = ["gfx90a:xnack+:xnack-"]', 1, ["once"]),
        ('archs = "gfx1100"\ncomponents = ["rocWMA"]', 2, ['"rocwma"', '"rocwmma"']),
        ('archs = "gfx1100"\ncomponents = ["hipcc"]', 2, ["clr's hipcc"]),
        ('archs = "gfx1100"\n[overrides]\nrocwma = "x"', 3, ['"rocwmma"']),
        ('archs = "gfx1100"\ncuda_compat = "yes"', 2, ["cuda_compat", "boolean"]),
        ('archs = "gfx1100"\n[overrides]\nhalf = "x"\ncuda_compat = true', 4, ["above the first table"]),
        ('archs = "gfx1100"\n[overrides]\nhalf = "x"\nrocwmma = ["x"]', 4, ['"rocwmma"', "path"]),
        ('archs = "gfx1100"\nwatch = "a\\u0000"', 2, ["NUL"]),
        ('archs =\xa0"gfx1100"', 1, ["no-break"]),
        (CLEAN.replace("\n", "\r"), 1, ["line ends"]),
        (f"```toml\n{CLEAN}```\n", 1, ["Markdown"]),
        ("archs = []", 1, ["empty"]),
        ("components = []", None, ["archs is required"]),
        ("archs = [gfx1100]", 1, ["not TOML", "quotes"]),
        ("archs = [“gfx1100”]", 1, ["straight quotes"]),
        (TARGET + 'source = ["b.hip"]', 7, ["target 2", '"sources"']),
        (TARGET + 'sources = "b.hip"\ncomponents = []', 8, ["above the first table"]),
        (TARGET, 5, ["exactly one of"]),
        (TARGET + 'command = "make"', 5, ["artifacts"]),
        (TARGET + 'sources = "b.hip"\ncmake_args = ["-DX=1"]', 5, ["cmake_args has no effect"]),
        (TARGET + 'sources = "b.hip"\narchs = ["gxf1100"]', 8, ['"gfx1100"']),
        (TARGET.replace('"b"', '"a"') + 'cmake = "."', 3, ["two targets"]),
        ('archs = "gfx1100"\n[target]\nname = "a"', 2, ["[[target]]"]),
        (CLEAN.encode("utf-16"), None, ["UTF-16", "UTF-8"]),
        (CLEAN.encode() + b"# caf\xe9\n", 3, ["not UTF-8"]),
        (CLEAN + "#" * (1 << 20), None, ["1 MiB"]),
        ("archs = " + "[" * 5000, None, ["config"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors_give_the_place_and_the_way_out(load, text, line, words):
    with pytest.raises(UserError) as caught:
        load(text)
    error = caught.value
    assert error.file.endswith("rocmenv.toml")
    assert error.line == line
    assert all(word in f"{error.message} {error.fix}" for word in words), (error.message, error.fix)


def test_a_component_unlike_any_known_one_is_left_to_nix(load):
    assert load('archs = "gfx1100"\ncomponents = ["rocdecode"]').components == ["rocdecode"]


def test_an_empty_watch_entry_watches_nothing(load):
    assert load(CLEAN + 'watch = ["", "pins"]').watch == ["pins"]


def test_short_forms_in_a_target(load):
    read = load(TARGET + "sources = 'b.hip'\nflags = '-O2 \"-DA=b c\"'\ndefines = { N = 4, ON = true }")
    second = read.targets[1]
    assert (second.sources, second.flags, second.defines) == (["b.hip"], ["-O2", "-DA=b c"], ["N=4", "ON=1"])


PIECES = [
    "archs",
    "components",
    "target",
    "name",
    "sources",
    "flags",
    "overrides",
    "allow_empty",
    " = ",
    "\n",
]
PIECES += ["[", "]", "[[", "]]", "{", "}", '"', "'", '"gfx1100"', '"a"', "1", "true", ",", ".", "\\", "é"]


def test_any_text_is_read_or_refused_cleanly(load):
    @given(
        st.sampled_from(["", 'archs = "gfx1100"\n', TARGET]), st.lists(st.sampled_from(PIECES), max_size=12)
    )
    def check(start, pieces):
        try:
            assert load(start + "".join(pieces)).archs
        except UserError as error:
            assert error.code in ("config-invalid", "arch-unknown")

    check()


def test_a_bad_config_exits_2_with_json_too(project):
    project.write("rocmenv.toml", 'archs = ["gfx1100"]\ncomponents = ["hipblass"]\n')
    run = project.rocmenv("smoke", "--json")
    assert run.status == 2
    assert "rocmenv.toml:2" in run.stderr
    assert not run.json["ok"]
    assert run.finding("config-invalid")["fix"] == 'did you mean "hipblas"?'


@pytest.mark.parametrize("name", ["hip-common", "tensile"])
def test_a_package_that_is_no_library_is_refused(name):
    with pytest.raises(UserError, match=f'"{name}" is not a component: it '):
        config.parse_components([name])


def test_a_runner_is_a_list_or_is_split_into_words(load):
    runners = '[runners]\nGFX942 = "srun -p \'a b\'"\n"gfx11*, gfx1200" = ["podman", "run"]'
    assert load(CLEAN + runners).runners == {
        "gfx942": ["srun", "-p", "a b"],
        "gfx11*,gfx1200": ["podman", "run"],
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[runners]\ngxf942 = "srun"', "is not an AMD GPU arch"),
        ('[runners]\ngfx942 = ""', "is not a command"),
        ("[runners]\ngfx942 = [1]", "is not a command"),
        ('[runners]\ngfx942 = "srun \'"', "No closing quotation"),
        ('[runners]\ngfx942 = "a"\nGFX942 = "b"', "no other key"),
        ('[runners]\nwatch = "a"', "is under [runners]"),
        ('[[target]]\nname = "a"\ncmake = "."\nrun = true', "only a sources target is linked"),
    ],
)
def test_a_bad_runner_or_run_is_refused_with_its_line(load, text, words):
    with pytest.raises(UserError) as caught:
        load(CLEAN + text)
    assert words in caught.value.message
    assert caught.value.line
