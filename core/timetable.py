"""Cron timetables in a time zone."""

from datetime import UTC, datetime
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import Field, model_validator

from core.names import Strict


class Timetable(Strict):
    cron: str = Field(description="Five fields, as in `0 6 * * 1-5`.")
    time_zone: str = "UTC"

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if len(self.cron.split()) != 5:
            raise ValueError("cron needs five fields: minute, hour, day, month and weekday")
        try:
            self.next_after(datetime.now(UTC))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"`{self.cron}` is not a cron expression that fires") from error
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"`{self.time_zone}` is not a time zone like Europe/Oslo") from error
        return self

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.time_zone))

    def next_after(self, moment: datetime) -> datetime:
        """A fixed time of day comes once, even on the days when the clocks change."""
        times = (time.astimezone(UTC) for time in CronSim(self.cron, self.local(moment)))
        return next(time for time in times if time > moment)

    def last_before(self, moment: datetime) -> datetime:
        return next(CronSim(self.cron, self.local(moment), reverse=True)).astimezone(UTC)
