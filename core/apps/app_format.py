"""An app's file."""

from collections.abc import Iterator

from core.apps.app_type import installed_types, require_type
from core.apps.definition import AppDefinition
from core.apps.inputs import checked_query
from core.resources.documents import Document
from core.resources.formats import Format, Uses, Variant


class AppFormat(Format[AppDefinition]):
    model = AppDefinition
    rank = 70

    def read(self, document: Document) -> AppDefinition | None:
        app = super().read(document)
        if app is None or app.type not in installed_types():
            return app
        settings = document.parsed(require_type(app.type).Settings, app.settings, "settings")
        if settings is not None:
            given = settings.model_dump(mode="json", exclude_unset=True)
            with document.checking():
                return app.model_copy(update={"settings": given}).completed()
        return None

    def check(self, wanted: AppDefinition, document: Document) -> None:
        with document.checking("type"):
            require_type(wanted.type)
        written = [str(each["name"]) for each in document.fields.get("input_queries") or ()]
        for query in (each for each in wanted.input_queries if each.name in written):
            with document.checking("input_queries", written.index(query.name), "sql"):
                checked_query(wanted, query.sql)

    def uses(self, definition: AppDefinition) -> Uses:
        outputs = definition.output_datasets if definition.type in installed_types() else {}
        return Uses(definition.datasets, writes=list(outputs.values()))

    def variants(self) -> Iterator[Variant]:
        for name, kind in installed_types().items():
            yield Variant({"type": name}, "settings", kind.Settings)


FORMAT = AppFormat()
