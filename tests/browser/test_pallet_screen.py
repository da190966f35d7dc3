import json
import re

from playwright.sync_api import expect

from tests.browser.app_types import create, example_types, page_types, run  # noqa: F401

COLUMNS = "pallet,sequence,sku,x_mm,y_mm,z_mm,dx_mm,dy_mm,dz_mm,weight_kg,line\n"
MARKUP = "<img src=x onerror=alert(1)>"
PLAN = f"""{COLUMNS}1,1,front,0,0,0,1200,400,900,9,1
1,2,back,0,400,0,1200,400,900,9,2
2,1,007,0,0,0,600,800,300,5,3
2,2,007,600,0,0,600,800,300,5,3
2,3,{MARKUP},0,0,300,1200,800,600,2,4
"""

# Compares each pixel with the first box that a ray through it meets.
DEPTH_CHECK = """async () => {
  const folder = "/app-types/pallet_planner/screen";
  const [{ Raster }, { cameraFor }] = [await import(`${folder}/raster.js`), await import(`${folder}/camera.js`)];
  let seed = 7, wrong = 0, covered = 0;
  const random = (most) => ((seed = (seed * 48271) % 2147483647) / 2147483647) * most;
  const boxes = [];
  while (boxes.length < 40) {
    const box = { x: random(70), y: random(70), z: random(70), dx: 3 + random(45), dy: 3 + random(45), dz: 3 + random(20) };
    const meets = (other) => [..."xyz"].every((k) => box[k] < other[k] + other[`d${k}`] && other[k] < box[k] + box[`d${k}`]);
    if (!boxes.some(meets)) boxes.push(box);
  }
  const raster = new Raster();
  for (const tilt of [0, 26, 61, 90]) for (let turn = 0; turn < 360; turn += 45 - tilt % 13) {
    const camera = cameraFor({ x: 0, y: 0, z: 0, dx: 100, dy: 100, dz: 100 }, { turn, tilt, zoom: 1.5 }, 40, 40);
    raster.draw(boxes, camera, 40, 40);
    const [t, p] = [turn, tilt].map((degrees) => (degrees * Math.PI) / 180), { sin, cos } = Math;
    const right = [cos(t), sin(t), 0], up = [-sin(t) * sin(p), cos(t) * sin(p), cos(p)];
    const away = [-sin(t) * cos(p), cos(t) * cos(p), -sin(p)];
    for (let row = 0; row < 40; row++) for (let column = 0; column < 40; column++) {
      const from = [0, 1, 2].map((k) => 50 + ((column - 19.5) * right[k] - (row - 19.5) * up[k]) / camera.scale);
      const entries = boxes.map((box) => {
        const spans = [..."xyz"].map((name, k) => [box[name], box[name] + box[`d${name}`]].map((end) => (end - from[k]) / away[k]));
        const entry = Math.max(...spans.map((ends) => Math.min(...ends)));
        return entry < Math.min(...spans.map((ends) => Math.max(...ends))) ? entry : Infinity;
      });
      const first = Math.min(...entries) < Infinity ? entries.indexOf(Math.min(...entries)) : -1;
      covered += first >= 0;
      wrong += raster.boxAt(column, row) !== first;
    }
  }
  return { wrong, covered };
}"""


def publish(server, plan=PLAN):
    server.upload("given", plan)
    create(server, "ship", "given_plan", "given")
    assert run(server, "ship")["state"] == "Succeeded"


def expect_in_the_middle(screen, sku):
    canvas, tip = screen.work.get_by_role("application"), screen.work.get_by_role("tooltip")
    screen.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    screen.page.mouse.move(0, 0)
    canvas.hover()
    expect(tip.locator("strong")).to_have_text(sku)


def test_every_pixel_shows_the_nearest_box_from_every_side(screen):
    found = screen.page.evaluate(DEPTH_CHECK)
    assert found["wrong"] == 0
    assert found["covered"] > 20_000


def test_a_plan_is_turned_stepped_through_and_printed(server, screen):
    publish(server)
    screen.visit("/apps/ship?turn=0&tilt=0&step=nonsense&pallet=-3&mode=constructor")
    page, work = screen.page, screen.work
    expect(work).to_contain_text("5 cases on 2 pallets")
    expect(work).to_contain_text("20 mm left")
    expect(work.get_by_role("region", name="Unplaced")).to_contain_text("<i>canoe</i>2Too large")
    expect_in_the_middle(screen, "front")
    page.mouse.down()
    box = work.get_by_role("application").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2 + 400, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    expect_in_the_middle(screen, "back")
    page.keyboard.press("ArrowLeft")
    expect(page).to_have_url(re.compile("turn=190"))

    work.get_by_role("radio", name="Pallet 2").check()
    expect(work.get_by_role("list", name="SKUs").locator("bdi")).to_have_text(["007", MARKUP])
    slider = work.get_by_role("slider")
    slider.fill("1")
    expect(work).to_contain_text("600 from the left, 0 from the front, on the pallet")
    work.get_by_role("radio", name="Layers").check()
    expect(work.get_by_role("img", name="Layer 1").locator(".next")).to_have_text("2")
    screen.button("Layer 2").click()
    expect(slider).to_have_value("2")
    screen.button("Play").click()
    expect(work).to_contain_text("Complete, with 3 cases")
    expect(screen.button("Play")).to_be_visible()

    work.get_by_role("radio", name="sheet").check()
    work.get_by_label("All 2 pallets").check()
    expect(work.get_by_role("article", name="Pallet 2 of 2")).to_contain_text("2 ×007")  # noqa: RUF001
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 2
    page.emulate_media(media="print")
    for unprinted in (screen.box, screen.button("Print"), screen.button("Run")):
        expect(unprinted).to_be_hidden()


def test_a_finger_turns_it(server, screen):
    publish(server)
    screen.visit("/apps/ship?turn=100")
    box = screen.work.get_by_role("application").bounding_box()
    touch = screen.page.context.new_cdp_session(screen.page)
    for kind, across in (("touchStart", [100]), ("touchMove", [200]), ("touchEnd", [])):
        points = [{"x": box["x"] + x, "y": box["y"] + 100} for x in across]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(screen.page).to_have_url(re.compile("turn=55"))


def test_the_view_outlasts_refreshes_reloads_and_a_new_large_plan(server, screen):
    publish(server)
    screen.visit("/apps/ship")
    work, slider = screen.work, screen.work.get_by_role("slider")
    work.get_by_role("radio", name="Pallet 2").check()
    slider.fill("2")
    slider.focus()
    server.call("configure_app", name="ship", schedule={"cron": "0 6 1 1 *"})
    expect(work).to_contain_text("next run")
    expect(slider).to_be_focused()
    expect(screen.page).to_have_url(re.compile(r"\?pallet=2&step=2$"))
    screen.page.reload()
    expect(slider).to_have_value("2")

    cases = (
        f"{1 + n // 5250},{1 + n % 5250},s{n % 7},{n % 30 * 40},{n // 30 % 25 * 32},"
        f"{n % 5250 // 750 * 100},40,32,100,1,1\n"
        for n in range(10_500)
    )
    server.upload("given", COLUMNS + "".join(cases), mode="overwrite")
    expect(work).to_contain_text("10,500 cases on 2 pallets")
    expect(work).to_contain_text("2 of 5,250")
    expect(work.get_by_role("radio", name="Pallet 2")).to_be_checked()


def test_a_run_that_publishes_during_the_read_is_not_mixed_in(server, screen):
    publish(server)
    screen.page.route_web_socket("**/ws/changes", lambda socket: None)  # no live refresh

    def publish_first(route):
        server.upload("given", COLUMNS + "1,1,late,0,0,0,10,10,10,1,1\n", mode="overwrite")
        server.settle()
        route.continue_()

    screen.page.route("**/api/query", publish_first, times=1)
    screen.visit("/apps/ship")
    expect(screen.work).to_contain_text("5 cases on 2 pallets")
    assert server.rows("SELECT sku FROM app_ship_placements") == [["late"]]


def test_chat_builds_the_real_planner_and_opens_its_screen(server, screen):
    server.upload("lines", "sku,quantity,length_mm,width_mm,height_mm\nbox,12,600,400,500\n")
    app = {
        "name": "ship",
        "type": "pallet_planner",
        "inputs": [{"alias": "lines", "dataset": "lines"}],
        "settings": {"max_height_mm": 1000, "time_limit_seconds": 0.1},
    }
    screen.say(f"/create_app {json.dumps(app)}")
    expect(screen.card("Create app ship")).to_contain_text("max_height_mm = 1000")
    expect(screen.card("Create app ship")).to_contain_text("Input query: order_lines")
    screen.confirm("Create app ship")
    screen.say('/run_app {"name": "ship"}')
    screen.confirm("Run app ship")
    expect(screen.cards.last).to_contain_text("Succeeded", timeout=300_000)  # it may compile first

    screen.say('/show_app {"name": "ship", "view": {"pallet": 2, "step": 1, "mode": "layers"}}')
    expect(screen.work).to_contain_text("12 cases on 2 pallets")
    expect(screen.work.get_by_role("radio", name="Pallet 2")).to_be_checked()
    expect(screen.work.get_by_role("img", name="Layer 1").locator(".next")).to_have_text("2")
    expect(screen.box).to_be_focused()
    screen.say('/show_app {"name": "ship", "view": {"step": 3}}')
    expect(screen.work.get_by_role("slider")).to_have_value("3")
    expect(screen.work.get_by_role("application")).to_be_visible()

    sent = []
    screen.page.on(
        "websocket", lambda socket: socket.on("framesent", lambda text: sent.append(text))
    )
    screen.visit("/")  # the replayed history opens nothing
    link = screen.log.get_by_role("link", name="Open ship at pallet 2, step 1, mode layers")
    expect(link).to_be_visible()
    expect(screen.work.get_by_role("heading", level=1)).to_have_text("Home")
    link.click()
    expect(screen.work.get_by_role("slider")).to_have_value("1")
    screen.say("/list_apps")
    expect(screen.log.get_by_role("cell", name="No schedule")).to_be_visible()
    assert json.loads(sent[-1])["viewing"] == {"app": "ship"}
