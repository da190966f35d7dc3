"""Finding pipelines and their versions."""

from collections.abc import Iterable

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from core.catalog.by_name import ByName
from core.catalog.tables import Pipeline, PipelineVersion, Run
from core.datasets.table import parse_values
from core.errors import Refusal
from core.pipelines.definition import Definition, load_definition
from core.sql.placeholders import Value

ALL_PIPELINES = select(Pipeline).where(col(Pipeline.deleted_at).is_(None))
_DEFINITION = select(PipelineVersion.definition).where(
    PipelineVersion.pipeline_id == bindparam("pipeline"),
    PipelineVersion.number == bindparam("number"),
)


class PipelineNotFound(Refusal):
    """No pipeline has that name."""

    status = 404


class VersionNotFound(Refusal):
    """The pipeline has no version of that number."""

    status = 404


_BY_NAME = ByName("pipeline", ALL_PIPELINES, PipelineNotFound)
find_pipeline, require_pipeline = _BY_NAME.find, _BY_NAME.require


def definition_at(session: Session, pipeline: Pipeline, number: int) -> Definition:
    if not 1 <= number <= pipeline.working_version:
        raise VersionNotFound(
            f"`{pipeline.name}` has versions 1 to {pipeline.working_version}, not {number}."
        )
    # A version never changes, and Working is often the Deployed one.
    if (key := (_DEFINITION, pipeline.id, number)) not in session.info:
        which = {"pipeline": pipeline.id, "number": number}
        session.info[key] = session.connection().execute(_DEFINITION, which).scalar_one()
    return load_definition(session.info[key])


def working_definition(session: Session, pipeline: Pipeline) -> Definition:
    return definition_at(session, pipeline, pipeline.working_version)


def deployed_definition(session: Session, pipeline: Pipeline) -> Definition | None:
    number = pipeline.deployed_version
    return definition_at(session, pipeline, number) if number else None


def stored_deployed(session: Session, names: Iterable[str]) -> dict[str, str]:
    """The Deployed definitions of many pipelines at once, as `load_definition` takes them."""
    deployed = select(Pipeline.name, PipelineVersion.definition).join(PipelineVersion)
    wanted = deployed.where(
        PipelineVersion.number == Pipeline.deployed_version,
        col(Pipeline.deleted_at).is_(None),
        col(Pipeline.name).in_(names),
    )
    return dict(session.exec(wanted).all())


def last_run_values(
    session: Session, pipeline: Pipeline, names: Iterable[str] = ()
) -> dict[str, Value]:
    """Those of the last run that had a value for each of these names."""
    named = (col(Run.run_values).contains(f'"{name}": ', autoescape=True) for name in names)
    latest = select(Run.run_values).where(Run.pipeline_id == pipeline.id, *named)
    return parse_values(session.exec(latest.order_by(col(Run.id).desc()).limit(1)).first() or "{}")
