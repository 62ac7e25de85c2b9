import re
import tomllib

from scripts.write_reference import SETTINGS, pages
from storyproof.settings.loader import KEYS, load_settings


def test_the_reference_pages_say_what_the_code_says():
    outdated = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]

    assert outdated == [], "run `make docs`"


def test_every_setting_is_explained():
    assert [key.name for key in KEYS.values() if not key.field.description] == []


def test_the_example_of_settings_works(tmp_path):
    example = re.search(r"```toml\n(.*?)```", SETTINGS, re.DOTALL)[1]
    (tmp_path / "storyproof.toml").write_text(example)

    assert load_settings(tmp_path).model == tomllib.loads(example)["model"]
