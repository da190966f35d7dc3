import re
from pathlib import Path

import yaml

from core.operations.registry import ENGINE_OPERATIONS, operations_in
from core.pipelines.definition import Definition
from evals.transcript import Transcript
from scripts.reference import CORE_MODULES, PAGE, reference

ROOT = Path(__file__).resolve().parent.parent


def yaml_examples(page):
    return [
        yaml.safe_load(block)
        for block in re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    ]


def test_the_reference_is_up_to_date():
    assert PAGE.read_text("utf-8") == reference(), "run: python -m scripts.reference"


def test_the_pipeline_example_deploys_and_its_variations_are_valid(engine):
    example, *variations = yaml_examples("docs/pipelines.md")
    engine.upload("orders", "id,dt,amount,status\n1,2026-10-03,2.50,paid\n", partition_by="dt")
    assert engine.deploy(example, dt="2026-10-03")["rows_written"] == 1
    assert variations
    for variation in variations:
        Definition.model_validate(example | variation)


def test_the_transcript_example_is_valid():
    [example] = yaml_examples("docs/evals.md")
    assert Transcript.model_validate(example).replies


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def links(page):
    """Each relative link's file, and its anchor or ''."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_their_anchors_lead_somewhere():
    broken = [
        f"{page.name} links to {target.name}#{anchor}"
        for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links(ROOT / "README.md")}


def test_the_lock_file_holds_only_pinned_names():
    for line in (ROOT / "requirements.lock").read_text().splitlines():
        assert re.fullmatch(r"[a-z0-9-]+==[\w.]+( ; [^/]+)?", line)


def test_no_operation_is_left_unregistered():
    assert operations_in(*CORE_MODULES) == ENGINE_OPERATIONS
