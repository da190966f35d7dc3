"""What a deploy's card says in words."""

from core.catalog.tables import Pipeline
from core.errors import Problem, counted, listed
from core.pipelines.definition import Definition
from core.pipelines.dry_run import Findings
from core.pipelines.rules import (
    require_destination,
)
from core.runs.job import Job
from core.runs.pinning import Pinned


def definition_warnings(pipeline: Pipeline, pinned: Pinned) -> list[Problem]:
    definition, existing = pinned.definition, pinned.destination
    destination = require_destination(definition)
    warnings = []
    if existing and existing.rows and pipeline.produces != existing.name:
        message = (
            f"`{existing.name}` already holds {counted(existing.rows, 'row')} from "
            f"{existing.updated_by}. From now on, only this pipeline can write it."
        )
        warnings.append(Problem(code="TAKES_OVER_DATASET", message=message))
    triggered = any(source.trigger_on_update for source in definition.sources)
    if destination.replaces_everything and definition.value_names and triggered:
        message = f"Each run replaces all of `{destination.dataset}`, whatever its run values."
        hint = "To replace one partition at a time, give the destination a predicate."
        warnings.append(Problem(code="OVERWRITES_EVERYTHING", message=message, hint=hint))
    return warnings


def consequences(
    pipeline: Pipeline,
    definition: Definition,
    deployed: Definition | None,
    job: Job,
    findings: Findings,
    outdated: int,
) -> list[str]:
    target, rows = f"`{job.destination.dataset}`", counted(findings.result.rows, "row")
    said = []
    if not pipeline.enabled:
        said.append("The pipeline is disabled, so no run starts and nothing is written.")
    elif findings.will_fail:
        said.append(f"{target} stays as it is.")
    elif job.current is None:
        said.append(f"The first run creates {target} with {rows}.")
    elif job.predicate:
        said.append(
            f"The first run replaces the rows of {target} where `{job.predicate.text}` with {rows}."
        )
    else:
        action = {
            "overwrite": f"replaces everything in {target} with {rows}",
            "append": f"appends {rows} to {target}",
            "upsert": f"adds or updates {rows} in {target}",
        }
        said.append(f"The first run {action[job.destination.mode]}.")
        if job.destination.mode == "append" and findings.replaces_files:
            said.append("They take the place of what the pipeline overwrote it with before.")
    if deployed and (deployed.value_names, pipeline.produces) != (
        definition.value_names,
        job.destination.dataset,
    ):
        said.append(
            "Runs that have not ended are cancelled, since their values or destination change."
        )
    if definition.checks:
        said.append(f"The result passed {counted(len(definition.checks), 'check')}.")
    if triggers := [source.dataset for source in definition.sources if source.trigger_on_update]:
        joiner = "and" if definition.wait_for_all_sources else "or"
        each = ", once for each partition written" if definition.value_names else ""
        said.append(f"It runs again after each write to {listed(triggers, joiner)}{each}.")
    if schedule := definition.schedule:
        said.append(f"It runs on the schedule `{schedule.cron}`, {schedule.time_zone}.")
    if outdated:
        said.append(
            f"{counted(outdated, 'partition')} of {target} will still hold the old logic, until "
            "someone rebuilds them on the pipeline's page."
        )
    return said
