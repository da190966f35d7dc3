"""`kill -9` at random moments, while every kind of work is under way."""

import time

from tests.faults.load import Load, interrupted_runs
from tests.faults.processes import serving


def test_nothing_is_lost_doubled_or_half_seen(
    kind, folder, settings, postgres_server, chance, long
):
    kills = 100 if long else 2
    with serving(folder, **settings) as server:
        load = Load(server, postgres_server)
    with load:
        for life in range(1, kills + 1):
            with serving(folder, **settings) as load.server:
                # By progress and not by the clock, so that a slow machine is tested as well.
                # Now and then all work gets further, since a run gives up after ten interruptions.
                load.goes_on(*chance.sample(load.kinds, 1) if life % 4 else (), steps=1)
                time.sleep(chance.uniform(0, 0.4))
    with serving(folder, **settings) as load.server:
        done = load.verify()
    print(f"{kills} kills on {kind}: {done}; interrupted: {interrupted_runs(folder, **settings)}")
