"""When a schedule would fire."""

from datetime import datetime

from pydantic import BaseModel, Field

from core.catalog.tables import now
from core.operations.definition import Context, read
from core.timetable import Timetable

_TIMES_SHOWN = 5


class NextTimes(BaseModel):
    times: list[datetime] = Field(description="In the schedule's time zone.")


@read(chat=False, agents=False)
def preview_schedule(context: Context, arguments: Timetable) -> NextTimes:
    """The next five times at which a cron expression fires."""
    moment, times = now(), []
    for _ in range(_TIMES_SHOWN):
        moment = arguments.next_after(moment)
        times.append(arguments.local(moment))
    return NextTimes(times=times)
