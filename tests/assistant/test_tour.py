import pytest

from tests.harness import Served, refused


@pytest.fixture
def demo(tmp_path):
    with Served(tmp_path, demo=True) as served:
        yield served


def take_tour(server):
    with server.chat(server.call("create_conversation", tour=True)["id"]) as chat:
        frames, cards = chat.history, []
        while not frames[-1]["tour"]["over"]:
            cards += frames.of("proposal")
            frames = (
                chat.confirm(cards[-1])
                if frames.of("proposal")
                else chat.say(frames[-1]["tour"]["next"])
            )
            assert frames.of("error") == []
    assert "end of the tour" in frames.text
    return cards


def test_the_tour_builds_real_data_and_can_be_taken_again(demo):
    assert demo.call("get_dataset", name="orders")["partitions"] == 92
    cards = take_tour(demo)
    assert cards[-1]["preview"]["rows_removed"] > 0
    demo.restart()
    take_tour(demo)
    expected = demo.rows("SELECT sum(amount) FROM orders WHERE status <> 'refunded'")
    for name in ("daily_revenue", "daily_revenue_2"):
        assert demo.rows(f"SELECT sum(revenue) FROM {name}") == expected


def test_the_tour_never_pretends_to_understand(demo):
    with demo.chat(demo.call("create_conversation", tour=True)["id"]) as chat:
        frames = chat.say("What is the weather?")
        assert "recording" in frames.one("error")["message"]
        for _ in range(2):
            frames = chat.say(frames[-1]["tour"]["next"])
        declined = chat.decline(frames.one("proposal"))
    assert (declined.one("error")["code"], declined.text, declined[-1]["tour"]["over"]) == (
        "REPLAY_ENDED",
        "",
        True,
    )


def test_the_tour_needs_the_shop(server):
    with refused("TOUR_UNAVAILABLE"):
        server.call("create_conversation", tour=True)
