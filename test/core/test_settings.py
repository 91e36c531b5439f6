import pytest
import yaml

from softsense_ros.core.errors import SoftSenseError
from softsense_ros.core.settings import Settings, load_settings, read_yaml


class Valve(Settings):
    cap: float = 40.0


class Bench(Settings):
    valve: Valve = Valve()
    spare: Valve | list[Valve] = Valve()


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "bench.yaml").write_text(text, encoding)
        return tmp_path / "bench.yaml"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_alike_however_an_editor_saved_it(written, encoding):
    path = written("# µ\r\nvalve:\r\n  cap: 3e1\r\n", encoding)
    assert load_settings(Bench, path).valve.cap == 30


def test_an_empty_file_gives_the_defaults(written):
    assert load_settings(Bench, written("")) == Bench()


def test_anchors_and_merges_mean_what_pyyaml_says(written):
    text = "a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3}\nc: {<<: *b, x: 4}\n"
    assert read_yaml(written(text)) == yaml.safe_load(text)


def test_scalars_have_the_types_that_pyyaml_gives_them(written):
    scalars = "yes No ON off y N true 010 09 0o7 0x1f 1_000 1e3 1.0e+3 1:30 .inf ~ 2024-03-01 a:b"
    for text in (f"[{', '.join(scalars.split())}]", yaml.safe_dump(scalars.split())):
        assert repr(read_yaml(written(text))) == repr(yaml.safe_load(text))


def test_the_maximum_depth_is_read(written):
    text = "[" * 20 + "1" + "]" * 20
    assert read_yaml(written(text)) == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("valve: {cpa: 1}", "valve: unknown setting 'cpa'; did you mean 'cap'"),
        ("valve: {cap: .nan}", "valve.cap: .*finite"),
        ("spare: {cap: much}", "spare.cap: .*number"),
        ("valve:\n  cap: 10\n  cap: 90", "line 3: duplicate key .cap."),
        ("spare: &a {cap: 1}\nvalve: {<<: *a, cap: 10, cap: 90}", "line 2: duplicate key .cap."),
        ("valve: {? [[1]] : 2}", "not valid YAML"),
        ("valve:\n\tcap: 1", "not valid YAML: .* at line 2"),
        ("valve: !!python/name:os.system", "not valid YAML"),
        ("valve: " + "[" * 30 + "]" * 30, "20 deep"),
        ("valve: &loop [*loop]", "at most 50000 values"),
        ("#" * 300_000, "at most 256000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_one_line_with_the_cause(written, text, cause):
    with pytest.raises(SoftSenseError, match=f"bench.yaml: .*{cause}") as refusal:
        load_settings(Bench, written(text))
    assert "\n" not in str(refusal.value)
