import json
import re

from playwright.sync_api import expect

from core.accounts.credentials import new_link
from core.catalog.tables import Role
from tests.harness import ORDERS, pipeline
from tests.web.test_ghosts import add_user

DAILY = pipeline(
    "daily",
    "SELECT dt, sum(amount) AS total FROM orders WHERE dt = '{{ run.dt }}' GROUP BY dt",
    dataset="revenue",
    predicate="dt = '{{ run.dt }}'",
    partition_by=["dt"],
    checks=[{"type": "row_count", "min": 1}],
)
# Seeded graphs with loops, fans and loose nodes. It gives what is wrong with their layouts.
LAYOUT_FAULTS = """async () => {
  const { layOut } = await import("/static/js/canvas/layout.js");
  let seed = 7;
  const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const faults = [];
  for (let round = 0; round < 150; round++) {
    const [size, loops, hubs] = [1 + below(90), round % 3 === 0, round % 4 === 0];
    const nodes = Array.from({ length: size }, (_, at) => (
      { id: `${at}`, name: "n".repeat(1 + below(40)), kind: "app", tier: [null, "Gold", "Bronze"][below(3)] }
    ));
    const pairs = Array.from({ length: below(2 * size) }, () => [below(hubs ? Math.min(2, size) : size), below(size)]);
    const kept = new Set(pairs.filter(([a, b]) => (loops ? a !== b : a < b)).map(String));
    const edges = [...kept].map((each) => each.split(",")).map(([source, target]) => ({ source, target }));
    const { boxes, routes, width, height } = layOut({ nodes, edges });
    const check = (holds, what) => holds || faults.push(`${round}: ${what}`);
    const all = [...boxes.values()];
    check(all.length === size && routes.size === edges.length, "something is missing");
    all.forEach((a, at) => {
      check(a.x >= 0 && a.y >= 0 && a.x + a.width <= width && a.y + a.height <= height + 1, "out of bounds");
      const overlaps = (b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
      check(!all.slice(at + 1).some(overlaps), "nodes overlap");
    });
    if (!loops) check(edges.every(({ source, target }) => boxes.get(source).x < boxes.get(target).x), "an edge leads left");
  }
  return faults;
}"""


def node(screen, node_id):
    return screen.work.locator(f'[data-node="{node_id}"]')


def expect_selected(screen, node_id):
    expect(node(screen, node_id)).to_have_attribute("aria-pressed", "true")
    expect(screen.page).to_have_url(re.compile(f"node={node_id}(&|$)"))
    expect(screen.work.get_by_role("heading", level=2)).to_have_text(node_id.split(":")[1])


def test_from_a_dropped_file_through_a_ghost_to_a_failed_run(provider, server, screen):
    expect(screen.work).to_contain_text("No datasets yet")
    screen.check_accessibility()
    screen.drop("orders.csv", ORDERS, onto=screen.work.locator(".viewport"))
    expect(screen.page.get_by_role("dialog")).to_contain_text("4 rows and 3 columns")
    screen.page.keyboard.press("Enter")
    screen.press("Done")
    expect(node(screen, "dataset:orders")).to_contain_text("4 rows")

    changes = {
        "pipelines": [DAILY | {"sources": [{"dataset": "orders", "trigger_on_update": False}]}],
        "initial_run_context": {"run": {"dt": "2026-10-01"}},
    }
    screen.say(f"/deploy_changes {json.dumps(changes)}")
    daily = node(screen, "pipeline:daily")
    expect(daily).to_contain_text("Proposed")
    daily.click()
    screen.press("Show the card")
    expect(screen.card("daily")).to_be_focused()
    screen.check_accessibility()
    screen.confirm("daily")
    expect(daily).to_contain_text("Completed")
    expect(screen.work.locator(".relation")).to_have_text(["Reads", "Produces"])

    screen.press("Disable")
    expect(daily).to_contain_text("Disabled")
    run = screen.button("Run pipeline")
    expect(run).to_be_disabled()
    expect(run).to_have_attribute("title", "Enable this pipeline before running it")
    screen.press("Enable")
    run.click()
    expect(day := screen.work.get_by_label("run.dt")).to_have_value("2026-10-01")
    day.fill("2030-01-01")
    day.press("Enter")
    expect(daily).to_have_accessible_name(re.compile("^Pipeline daily, Failed"))
    expect(screen.work.get_by_role("tabpanel")).to_contain_text("Run 2: The check row_count")

    screen.work.get_by_role("tab", name="Config").click()
    expect(panel := screen.work.get_by_role("tabpanel")).to_contain_text("sum(amount)")
    screen.page.keyboard.press("ArrowRight")
    panel.get_by_text("Failed", exact=True).click()
    for fact in ("The check row_count", "Manual", "dt = 2030-01-01", "Queued", "Finished"):
        expect(panel.locator("details[open]")).to_contain_text(fact)
    screen.check_accessibility()
    provider.will_reply("No orders on that day.")
    screen.press("Ask the assistant")
    expect(screen.log).to_contain_text("No orders on that day.")
    assert "has open: pipeline daily, run 2" in provider.last_told()
    assert "CHECK_FAILED" in provider.last_told()

    screen.follow("All runs")
    expect(rows := screen.work.locator("#runs details")).to_have_count(2)
    screen.work.get_by_label("State").select_option("Failed")
    expect(rows).to_have_count(1)
    server.run("daily", dt="2031-01-01")
    expect(rows).to_have_count(2)
    screen.check_accessibility()

    server.call("create_webhook", name="shop", dataset="events")
    screen.visit("/?node=webhook:shop")
    screen.say("What is this?")
    expect(screen.log.locator(".reply").last).to_have_text("ok")
    assert "has open: webhook shop" in provider.last_told()


def test_moving_around_by_keyboard_and_pointer_and_as_a_viewer(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.upload("rates", "n\n1\n")
    server.deploy(DAILY, dt="2026-10-01")
    server.deploy(pipeline("copy", "FROM orders", dataset="backup"))
    screen.visit("/?node=pipeline:daily")
    keys, nodes = screen.page.keyboard, screen.work.locator(".node")
    expect_selected(screen, "pipeline:daily")
    assert screen.page.evaluate(LAYOUT_FAULTS) == []

    (viewport := screen.work.get_by_role("group", name="Canvas")).focus()
    for key, reached in [
        ("ArrowUp", "pipeline:copy"),
        ("ArrowLeft", "dataset:orders"),
        ("ArrowRight", "pipeline:copy"),
        ("ArrowRight", "dataset:backup"),
    ]:
        keys.press(key)
        expect_selected(screen, reached)
        expect(node(screen, reached)).to_be_focused()
    keys.press("Shift+F10")
    screen.check_accessibility()
    keys.press("ArrowDown")
    expect(screen.work.get_by_role("menuitem", name="Show upstream")).to_be_focused()
    keys.press("Enter")
    expect(nodes).to_have_count(3)
    screen.page.reload()
    screen.press("Only upstream of backup")
    expect(nodes).to_have_count(6)
    keys.press("Escape")
    expect(screen.work.get_by_role("tablist")).to_have_count(0)

    keys.press("/")
    keys.type("bronze rat")
    expect(screen.work.get_by_role("search")).to_contain_text("1 found")
    keys.press("Enter")
    expect_selected(screen, "dataset:rates")
    screen.work.get_by_role("searchbox").fill("")
    screen.press("Close the pane")
    expect(screen.work.get_by_role("tablist")).to_have_count(0)

    screen.press("Fit to view")
    fitted = (orders := node(screen, "dataset:orders")).bounding_box()
    screen.page.mouse.move(fitted["x"] + 9, fitted["y"] + 9)
    screen.page.mouse.down()
    screen.page.mouse.move(fitted["x"] + 59, fitted["y"] + 39, steps=3)
    screen.page.mouse.up()
    assert round(orders.bounding_box()["x"] - fitted["x"]) == 50
    assert "node=" not in screen.page.url
    screen.press("Zoom in")
    steered = orders.bounding_box()
    assert steered["width"] > fitted["width"]
    server.upload("rates", "n\n2\n", mode="append")
    expect(node(screen, "dataset:rates")).to_contain_text("2 rows")
    assert orders.bounding_box() == steered
    screen.press("Fit to view")
    assert orders.bounding_box() == fitted

    node(screen, "pipeline:copy").dblclick()
    expect(screen.page).to_have_url(f"{server.url}/pipelines/copy")
    screen.page.go_back()
    expect_selected(screen, "pipeline:copy")
    viewport.click(button="right", position={"x": 9, "y": 70})
    items = screen.work.get_by_role("menuitem")
    expect(items).to_have_text(["New pipeline", "New app", "Upload", "Fit to view"])
    items.nth(1).click()
    expect(screen.work.get_by_role("heading", level=1)).to_contain_text("New app")

    link = new_link(server.workspace.catalog, add_user(server, Role.VIEWER))
    screen.visit(f"/login?token={link}")
    node(screen, "pipeline:copy").click(button="right")
    barred = items.and_(screen.work.get_by_title("This needs the editor role"))
    expect(barred).to_have_text(["Run pipeline", "Disable", "New pipeline", "New app", "Upload"])
    barred.first.click(force=True)
    assert len(server.runs("copy")) == 1
