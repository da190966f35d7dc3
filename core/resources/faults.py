"""What is wrong with workspace files. All of it is reported at once, by file and line."""

from collections.abc import Iterable, Sequence

from core.errors import Problem, Refusal, counted

_LISTED = 200


class Fault(Problem, frozen=True):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {super().__str__()}"


class Faults(Problem, frozen=True):
    faults: list[Fault]


class InvalidWorkspace(Refusal):
    """Workspace files are not valid, and `faults` gives each file and line. Where all faults have
    one code, the refusal has that code instead."""

    faults: Sequence[Fault] = ()

    @property
    def problem(self) -> Problem:
        codes = {fault.code for fault in self.faults}
        code = codes.pop() if len(codes) == 1 else self.code()
        return Faults(code=code, message=self.message, faults=list(self.faults[:_LISTED]))


class InvalidYaml(Refusal):
    """A workspace file is not well-formed YAML."""


def in_order(faults: Iterable[Fault]) -> list[Fault]:
    return sorted(dict.fromkeys(faults), key=lambda fault: (fault.path, fault.line))


class Report:
    def __init__(self, *, is_offline: bool = False) -> None:
        self.is_offline = is_offline
        self.faults: list[Fault] = []
        self.warnings: list[Fault] = []
        self._statuses: set[int] = set()

    def add(self, refusal: Refusal, path: str, line: int, *, is_warning: bool = False) -> Fault:
        hint = refusal.hint or "See docs/workspace-files.md."
        fault = Fault(code=refusal.code(), message=refusal.message, hint=hint, path=path, line=line)
        (self.warnings if is_warning else self.faults).append(fault)
        if not is_warning:
            self._statuses.add(refusal.status)
        return fault

    def require_no_faults(self, outcome: str = ", so nothing was changed") -> None:
        if not (faults := in_order(self.faults)):
            return
        heading = f"The files have {counted(len(faults), 'fault')}{outcome}."
        refusal = InvalidWorkspace("\n".join([heading, *map(str, faults[:_LISTED])]))
        refusal.faults = faults
        if len(self._statuses) == 1:
            vars(refusal)["status"] = self._statuses.pop()
        raise refusal
