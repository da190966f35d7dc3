import re

from tests.people.team import join, page
from tests.syncs.syncing import ITEMS, Syncing


def test_a_viewer_sees_a_sync_but_neither_its_controls_nor_its_source(server, postgres):
    postgres.execute(ITEMS)
    Syncing(server, postgres)
    viewer = join(server, "vera", "viewer")
    for path, control in (
        ("/syncs", "New sync"),
        ("/syncs/copy", "Start"),
        ("/syncs/copy", "Edit"),
    ):
        shown = page(viewer, path).text
        assert re.search(f"<button[^>]* aria-disabled[^>]*role[^>]*>{control}<", shown), control
        assert "/connections/shop" not in shown
    for path in ("/syncs?connection=shop&new", "/panel/sync-form?sync=copy"):
        assert page(viewer, path).status_code == 403
    for path in ("/syncs/missing", "/syncs?connection=missing&new"):
        assert page(server, path).status_code == 404


def test_a_source_that_refuses_leaves_a_sync_editable(server, postgres):
    postgres.execute(ITEMS)
    Syncing(server, postgres)
    wrong = postgres.connection() | {"config": postgres.config | {"password": "wrong"}}
    server.call("update_connection", **wrong)
    new, saved = (
        page(server, f"/panel/sync-form?{q}").text for q in ("connection=shop", "sync=copy")
    )
    assert ("Try again" in new, "<form" in new) == (True, False)
    assert ("Try again" in saved, "Dataset for items" in saved) == (True, True)
