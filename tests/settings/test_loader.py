import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyproof.errors import InputError
from storyproof.settings.loader import KEYS, load_settings


@pytest.fixture
def load(tmp_path):
    def load_from(text=None, *, name="storyproof.toml", flags=None, **environ):
        if text is not None:
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path, flags=flags, environ=environ)

    return load_from


def test_flags_beat_variables_which_beat_the_file(load):
    text = 'model = "ollama:file"\n[sandbox]\ntimeout = 5\nprocesses = 7'

    assert load(text, flags={"model": None}, STORYPROOF_MODEL="").model == "ollama:file"
    assert load(text, STORYPROOF_MODEL="ollama:variable").model == "ollama:variable"
    settings = load(text, flags={"model": "none"}, STORYPROOF_MODEL="ollama:variable", STORYPROOF_SANDBOX_TIMEOUT="9")
    assert (settings.model, settings.sandbox.timeout, settings.sandbox.processes) == ("none", 9, 7)


def test_pyproject_is_read_only_where_there_is_no_file_of_our_own(load):
    assert load("[tool.storyproof.sandbox]\nmemory-mb = 99", name="pyproject.toml").sandbox.memory_mb == 99
    assert load("[tool.storyproof.sandbox]\nmemory_mb = 77").sandbox.memory_mb == 77


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_any_other(load, tmp_path, encoding):
    assert load('code = "caf\u00e9"\r\n'.encode(encoding)).code == tmp_path / "caf\u00e9"


def test_paths_start_where_they_were_written(load, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    monkeypatch.setenv("HOME", str(tmp_path / "me"))

    settings = load('stories = "a.md"\n[sandbox]\nallow_read = ["~/data"]', flags={"code": "b"}, STORYPROOF_HOME="c")

    assert (settings.stories, settings.sandbox.allow_read) == ((tmp_path / "a.md",), (tmp_path / "me/data",))
    assert (settings.code, settings.home) == (tmp_path / "inner/b", tmp_path / "inner/c")
    assert load('model = "local:own.gguf"').model == f"local:{tmp_path / 'own.gguf'}"


@pytest.mark.parametrize("text", ["5432, 6379", "[5432, 6379]"])
def test_a_variable_can_hold_a_list(load, text):
    assert load(STORYPROOF_SANDBOX_ALLOW_PORTS=text).sandbox.allow_ports == (5432, 6379)


def test_every_setting_has_a_variable_of_its_own():
    assert len({key.variable for key in KEYS.values()}) == len(KEYS)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('modle = "none"', "modle is not a setting; did you mean model?"),
        ("[sandbx]", "did you mean sandbox?"),
        ("[sandbox]\nmemory = 1", "did you mean sandbox.memory_mb?"),
        ("allow_ports = [1]", "move it under [sandbox]"),
        ('[sandbox]\nstories = "a"', "move it above the first table"),
        ("[sandbox]\nzzz = 1", "use one of allow_env"),
        ('sandbox = "off"', "write [sandbox] above its keys"),
        ("[sandbox]\ntimeout = -1", "sandbox.timeout: the value should be greater than 0; correct it"),
        ('[sandbox]\nmode = "of"', "'off'"),
        ("[sandbox]\nallow_ports = [0]", "sandbox.allow_ports: the value should be"),
        ("code = 3", "a path in quotes"),
        ('home = ""', "this is not a path"),
        ("model = none", "line 1"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (b'code = "\xe9"', "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_its_file_key_and_remedy(load, tmp_path, text, said):
    with pytest.raises(InputError) as caught:
        load(text)

    assert caught.value.message.startswith(str(tmp_path / "storyproof.toml"))
    assert said in caught.value.message


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("STORYPROOF_MODLE", "none", "STORYPROOF_MODLE is not a setting; did you mean STORYPROOF_MODEL?"),
        ("STORYPROOF_SANDBOX_TIMEOUT", "soon", "STORYPROOF_SANDBOX_TIMEOUT: the value should be a valid number;"),
        ("STORYPROOF_SANDBOX_ALLOW_PORTS", "[1,", "not valid JSON"),
    ],
)
def test_a_bad_variable_is_named(load, variable, value, said):
    with pytest.raises(InputError) as caught:
        load(**{variable: value})
    assert said in caught.value.message


def test_variables_that_only_share_the_prefix_are_left_alone(load):
    assert load(STORYPROOF_TEST_DATA="a", STORYPROOF_TRACKERS_JIRA_TOKEN="b", STORYPROOF_ELSEWHERE="c") == load()


def test_a_refused_value_is_not_repeated(load):
    with pytest.raises(InputError) as caught:
        load(STORYPROOF_TRACKERS_JIRA_URL="https://me:made-up-word@jira.example")
    assert "made-up-word" not in caught.value.message


def test_a_broken_pyproject_is_reported_if_it_holds_our_settings(load):
    with pytest.raises(InputError, match=r"pyproject\.toml is not valid TOML"):
        load("[tool.storyproof]\nmodel = ", name="pyproject.toml")


@given(
    st.sampled_from(sorted(KEYS)),
    st.recursive(
        st.booleans() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=4,
    ),
)
def test_any_value_is_taken_or_refused_as_bad_input(tmp_path, name, value):
    for flags, environ in (({name: value}, {}), ({}, {KEYS[name].variable: json.dumps(value)})):
        with contextlib.suppress(InputError):
            assert load_settings(tmp_path, flags=flags, environ=environ).home.is_absolute()


def test_the_model_has_one_value_under_both_its_names(load):
    settings = load('[models]\nmodel = "ollama:file"', STORYPROOF_MODEL="none")

    assert (settings.model, settings.models.model, load().model) == ("none", "none", "ollama:file")


def test_an_interpreter_may_be_named_as_a_command(load, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3.99").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    assert load('verify.python = "python3.99"').verify.python == tmp_path / "bin/python3.99"
