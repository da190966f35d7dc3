"""What a deploy's card shows."""

from collections.abc import Sequence

from core.catalog.tables import Dataset
from core.errors import Problem, counted, listed
from core.operations.plan import Preview
from core.pipelines.activation import takes_over_runs
from core.pipelines.downstream import Downstream
from core.pipelines.outdated import outdated_parts
from core.pipelines.rehearsal import Draft, Rehearsed
from core.pipelines.triggers import triggering


def card_of(draft: Draft, rehearsed: Rehearsed | None, *, is_shown: bool) -> Preview:
    """Of one that is not shown, only the summary and the warnings reach anybody."""
    summary = f"{'Deploy' if draft.pipeline else 'Create and deploy'} `{draft.name}`"
    if rehearsed is None:
        same = "This is the same as the Deployed version, so no run starts."
        return Preview(summary=summary, consequences=[same], rows_added=0, rows_removed=0)
    findings, pinned = rehearsed.findings, rehearsed.pinned
    summary = f"Run `{draft.name}` again" if draft.is_deployed else summary
    warnings = [*findings.warnings, *_definition_warnings(rehearsed)]
    if not is_shown:
        return Preview(summary=summary, warnings=warnings)
    difference = findings.difference if rehearsed.writes else None
    return Preview(
        summary=summary,
        consequences=_consequences(rehearsed),
        warnings=warnings,
        definition=draft.definition.plain(),
        previous_definition=draft.deployed.plain()
        if draft.deployed and not draft.is_deployed
        else None,
        sample=findings.sample,
        run_context={"run": rehearsed.job.values} if rehearsed.job.values else None,
        source_versions={
            name: version
            for name, version in pinned.source_versions.items()
            if name not in pinned.foreseen
        },
        rows_added=difference.rows_added if difference else 0,
        rows_removed=difference.rows_removed if difference else 0,
        difference=difference,
        checks_passed=list(map(str, draft.definition.checks)),
    )


def whole_card(
    summary: str | None, parts: Sequence[Preview], downstream: Downstream | None
) -> Preview:
    """One part is the card itself. Several stand under their sums and all their warnings."""
    card = parts[0]
    if len(parts) > 1:
        card = Preview(
            summary="",
            warnings=[
                each.model_copy(update={"message": f"{part.summary}: {each.message}"})
                for part in parts
                for each in part.warnings
            ],
            run_context=next((part.run_context for part in parts if part.run_context), None),
            rows_added=sum(part.rows_added or 0 for part in parts),
            rows_removed=sum(part.rows_removed or 0 for part in parts),
            parts=[part.model_copy(update={"warnings": []}) for part in parts],
        )
    if downstream:
        warnings = [*card.warnings, *downstream.warnings]
        found = {"warnings": warnings, "downstream": downstream.names, "breaks": downstream.breaks}
        card = card.model_copy(update=found)
    return card.model_copy(update={"summary": summary or card.summary})


def outdated_after(rehearsed: Rehearsed) -> int:
    """How many partitions still hold older logic once the runs that are foreseen have ended."""
    job = rehearsed.job
    if job.current is None or (rehearsed.writes and job.destination.replaces_everything):
        return 0
    replaces = job.destination.mode != "append" or job.starts_cursors or job.rebuild
    redone = {job.origin.run_values, *rehearsed.later_values}
    parts = outdated_parts(rehearsed.draft.definition, job.current)
    return sum(
        not (rehearsed.writes and replaces and values <= redone) for values in parts.values()
    )


def takeover_warning(existing: Dataset) -> Problem:
    message = (
        f"`{existing.name}` already holds {counted(existing.rows, 'row')} from "
        f"{existing.updated_by}. From now on, only this pipeline can write it."
    )
    return Problem(code="TAKES_OVER_DATASET", message=message)


def _definition_warnings(rehearsed: Rehearsed) -> list[Problem]:
    definition, existing = rehearsed.draft.definition, rehearsed.pinned.destination
    destination = rehearsed.job.destination
    warnings = []
    if existing and existing.rows and not rehearsed.draft.keeps_target:
        warnings.append(takeover_warning(existing))
    triggered = triggering(definition, rehearsed.pinned.sources)
    if destination.replaces_everything and definition.value_names and triggered:
        message = f"Each run replaces all of `{destination.dataset}`, whatever its run values."
        hint = "To replace one partition at a time, give the destination a predicate."
        warnings.append(Problem(code="OVERWRITES_EVERYTHING", message=message, hint=hint))
    return warnings


def _consequences(rehearsed: Rehearsed) -> list[str]:
    draft, job, findings = rehearsed.draft, rehearsed.job, rehearsed.findings
    definition, deployed = draft.definition, draft.deployed
    target, rows = f"`{draft.target}`", counted(findings.result.rows, "row")
    said = []
    if not draft.enabled:
        said.append("The pipeline is disabled, so no run starts and nothing is written.")
    elif findings.failure:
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
        if job.destination.mode == "append" and findings.write and findings.write.removed:
            said.append("They take the place of what the pipeline wrote before.")
    if later := rehearsed.later_values:
        said.append(
            f"This change also starts {counted(len(later), 'more run')} of it, for the other "
            "partitions written. The figures are those of the first run."
        )
    if rehearsed.rewritten:
        said.append(
            f"It may run again as this change reaches {listed(rehearsed.rewritten)}. The figures "
            "are from before that."
        )
    if draft.pipeline and draft.pipeline.produces and not draft.keeps_target:
        said.append(f"`{draft.pipeline.produces}` keeps its rows, but is no longer updated.")
    if deployed and not takes_over_runs(deployed, definition):
        said.append(
            "Runs that have not ended are cancelled, since their values or destination change."
        )
    if draft.replaces_working:
        said.append(
            f"It takes the place of Working version {draft.replaces_working}, which was never "
            "deployed and stays in the history."
        )
    if sources := triggering(definition, rehearsed.pinned.sources):
        names = listed(
            (each.dataset for each in sources), "and" if definition.wait_for_all_sources else "or"
        )
        each = ", once for each partition written" if definition.value_names else ""
        said.append(f"It runs again after each write to {names}{each}.")
    if schedule := definition.schedule:
        said.append(f"It runs on the schedule `{schedule.cron}`, {schedule.time_zone}.")
    if outdated := outdated_after(rehearsed):
        said.append(
            f"{counted(outdated, 'partition')} of {target} "
            f"{'may' if rehearsed.rewritten else 'will'} still hold the old logic, until "
            "someone presses Rebuild on the pipeline's page."
        )
    return said
