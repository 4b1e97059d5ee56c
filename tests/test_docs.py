"""The docs are true: their examples run and print what is shown, and their links lead somewhere."""

import ast
import doctest
import inspect
import pkgutil
import re
import shlex
from functools import cached_property
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import corrmine as cm
from corrmine.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# A fenced block, and the output that is shown directly under it.
BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?", re.M | re.S
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    cm.datasets.housing().write_csv("houses.csv")
    cm.datasets.wages().write_csv("wages.csv")
    cm.datasets.penguins().write_csv("penguins.csv")
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture
def scheduler():
    """The address of a Dask cluster in this process."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


def run_commands(script):
    for line in re.findall(r"^corrmine (.*)", script, re.M):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line.partition(" > ")[0], comments=True))
        assert ended.value.code == 0, line


@each_page
def test_examples_run_and_print_what_is_shown(page, folder, capsys, request):
    text = text_of(page)
    names = {"__name__": "__main__"}
    if "Client(address)" in text:
        names["address"] = request.getfixturevalue("scheduler")
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("code"))
        if block["language"] in ("python", "py"):
            # Padded, so that a traceback points into the page.
            exec(compile("\n" * line + block["code"], page, "exec"), names)
        else:
            run_commands(block["code"])
        printed = capsys.readouterr().out
        if block["shown"]:
            assert printed.split() == block["shown"].split(), f"Line {line} prints:\n{printed}"


def docstring_examples():
    modules = [found.name for found in pkgutil.walk_packages(cm.__path__, "corrmine.")]
    return [
        test
        for name in modules
        if not name.endswith("__main__")
        for test in doctest.DocTestFinder().find(pkgutil.resolve_name(name))
        if test.examples
    ]


@pytest.mark.parametrize("examples", docstring_examples(), ids=lambda test: test.name)
def test_docstring_examples(examples, folder):
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.M)
    plain = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in plain}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", BLOCK.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", text_of(ROOT / "README.md"), re.M)
    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/*.md"))


def reference():
    """Each name in the API reference, with the parameters that are shown for it, if any."""
    rows = re.findall(
        r"^\| `(?:cm|corrmine)\.([\w.]+)(\(.*?\))?` \|", text_of(ROOT / "docs/api.md"), re.M
    )
    return dict(rows)


def resolve(name):
    return pkgutil.resolve_name(f"corrmine.{name}")


def test_the_reference_has_every_public_name():
    modules = {name for name in cm.__all__ if inspect.ismodule(resolve(name))}
    public = set(cm.__all__) - modules
    public |= {f"{module}.{name}" for module in modules for name in resolve(module).__all__}
    for owner in (
        cm.Result,
        cm.Subgroup,
        cm.CorrelationClustering,
        cm.CorrelationModel,
        cm.CorrelationClassifier,
    ):
        public |= {
            f"{owner.__name__}.{name}"
            for base in owner.__mro__
            if base.__module__.startswith("corrmine")
            for name, member in vars(base).items()
            if not name.startswith("_")
            and (inspect.isfunction(member) or isinstance(member, property | cached_property))
        }
    assert public - reference().keys() == set()


def test_the_reference_shows_the_real_signatures():
    for name, shown in reference().items():
        member = resolve(name)
        if not shown:
            assert not inspect.isfunction(member), name
            continue
        parameters = inspect.signature(member).parameters.values()
        real = inspect.Signature(
            [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        )
        assert f"({ast.unparse(ast.parse(f'def f{shown}: ...').body[0].args)})" == str(real), name


def test_the_guide_has_every_setting_of_mine():
    guide = text_of(ROOT / "docs/subgroups.md").partition("## Settings")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\|(.*?)\|", guide, re.M))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(
        inspect.getfullargspec(inspect.unwrap(cm.mine)).kwonlyargs
    )
