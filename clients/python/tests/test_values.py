import time
from datetime import UTC, date, datetime, timedelta, timezone
from uuid import UUID

import pytest

from fleetmem import FleetmemError
from fleetmem.langgraph import FleetmemStore

USER = UUID("6f1c1d0e-8a52-4f0b-9c55-0d7e5b1a2c3d")
NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
DELHI = timezone(timedelta(hours=5, minutes=30))


@pytest.fixture(autouse=True)
def nine_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_meta_comes_back_as_text(client):
    meta = {"seen": [NOON, {"on": NOON.date()}], "owner": USER, USER: 1}
    saved = client.remember("Likes tea.", subject="dana", meta=meta)
    seen = ["2026-03-14T21:00:00+09:00", {"on": "2026-03-14"}]
    assert client.get(saved["id"])["meta"] == {"seen": seen, "owner": str(USER), str(USER): 1}


@pytest.mark.parametrize(
    ("at", "hour"), [(NOON.astimezone(DELHI), "12"), (datetime(2026, 3, 14, 12), "03"), (date(2026, 3, 14), "00")]
)
def test_a_naive_time_is_local_and_a_date_is_utc(client, at, hour):
    saved = client.remember("Likes tea.", subject="dana", at=at)
    assert client.get(saved["id"])["at"] == f"2026-03-14T{hour}:00:00.000Z"


def test_a_date_bounds_a_read_by_whole_days(client):
    client.remember("Likes tea.", subject="dana", at=NOON)
    assert client.list(since=NOON.date(), until=NOON.date())["total"] == 1
    assert client.list(until=date(2026, 3, 13))["total"] == 0
    assert client.list(since=NOON + timedelta(seconds=1))["total"] == 0


def test_a_uuid_and_its_text_are_one_subject(client):
    client.remember("Likes tea.", subject=USER)
    client.remember("Likes coffee.", subject="bob")
    user = client.using(about=USER, session=USER).using(about=str(USER))
    user.remember("Has a red bike.")
    assert (user.about, user.session) == (str(USER), str(USER))
    assert [user.list()["total"], client.list(about=USER)["total"], client.list(inSession=USER)["total"]] == [2, 2, 1]


def test_what_has_no_json_form_is_refused(client):
    loop = []
    loop.append(loop)
    for value in [{1, 2}, b"bytes", float("inf"), loop, datetime.max.replace(tzinfo=timezone(-timedelta(hours=1)))]:
        with pytest.raises(FleetmemError, match="invalid_input"):
            client.remember("x", subject="y", meta={"value": value})
        with pytest.raises(FleetmemError, match="invalid_input"):
            FleetmemStore(client).put(("a",), "k", {"value": value})


def test_a_stored_value_comes_back_as_text_in_utc(client):
    store = FleetmemStore(client, subject=lambda _: USER)
    visit = {"at": NOON.astimezone(DELHI), "naive": datetime(2026, 3, 14, 21), "on": NOON.date(), "by": USER}
    store.put(("a",), "k", {"visits": [visit]}, index=["visits[*]"])
    noon = "2026-03-14T12:00:00+00:00"
    expected = {"at": noon, "naive": noon, "on": "2026-03-14", "by": str(USER)}
    assert store.get(("a",), "k").value == {"visits": [expected]}
    assert client.recall(str(USER), about=USER)["results"][0]["meta"]["langgraph"]["key"] == "k"


def test_filters_take_times_and_uuids(client):
    store = FleetmemStore(client)
    store.put(("a",), "noon", {"at": NOON, "by": {"id": USER}, "days": [NOON.date()], "votes": {USER: 1}})
    store.put(("a",), "text", {"at": "2026-03-14T17:00:00.000+05:30"})
    store.put(("a",), "next", {"at": date(2026, 3, 15)})
    store.put(("a",), "none", {"at": "soon"})
    for wanted, keys in [
        ({"at": NOON.astimezone(DELHI)}, "noon"),
        ({"at": datetime(2026, 3, 14, 21)}, "noon"),
        ({"at": {"$lt": NOON}}, "text"),
        ({"at": {"$gte": NOON}}, "noon next"),
        ({"at": {"$gt": datetime.min}}, "noon text next"),
        ({"at": {"$ne": NOON}}, "text next none"),
        ({"at": {"$lte": NOON.date()}}, "noon text"),
        ({"at": {"$in": [NOON, date(2026, 3, 15)]}}, "noon next"),
        ({"by": {"id": USER}}, "noon"),
        ({"by": {"id": {"$in": [USER]}}}, "noon"),
        ({"days": [NOON.date()]}, "noon"),
        ({"votes": {USER: 1}}, "noon"),
    ]:
        assert [item.key for item in store.search(("a",), filter=wanted)] == keys.split(), wanted
