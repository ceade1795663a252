import datetime

import pytest

from builtin_skills.clock.skill import convert_time, get_time
from skillsyncd import ToolError


def test_the_local_zone_has_its_iana_name_and_its_offset_in_july(monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    assert get_time()["timezone"] == "America/New_York"
    assert convert_time("2027-07-01 16:00", "UTC")["target"] == {
        "timezone": "America/New_York",
        "datetime": "2027-07-01T12:00:00-04:00",
        "utc_offset": "-04:00",
        "weekday": "Thursday",
        "daylight_saving": True,
    }


@pytest.mark.parametrize(
    ("name", "zone"),
    [("asia/tokyo", "Asia/Tokyo"), ("São Paulo", "America/Sao_Paulo"), ("utc", "UTC"), ("GMT+5:30", "UTC+05:30")],
)
def test_the_time_now_is_given_in_a_zone_named_as_people_do(name, zone):
    before = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    now = get_time(name)
    assert now["timezone"] == zone
    assert before <= datetime.datetime.fromisoformat(now["datetime"]) <= datetime.datetime.now(datetime.UTC)


@pytest.mark.parametrize(
    ("time", "target", "expected", "hours"),
    [
        ("2027-03-13 9:00", "Europe/London", "2027-03-13T14:00:00+00:00", 5),
        ("2027-03-15 9am", "Europe/London", "2027-03-15T13:00:00+00:00", 4),
        ("2027-03-29T12:30 a.m.", "Europe/London", "2027-03-29T05:30:00+01:00", 5),
        ("2027-11-07T01:30-05:00", "UTC", "2027-11-07T06:30:00+00:00", 5),
        ("2027-01-01 23:00", "Asia/Kathmandu", "2027-01-02T09:45:00+05:45", 10.75),
    ],
)
def test_conversion_follows_the_daylight_saving_of_that_day(time, target, expected, hours):
    result = convert_time(time, "America/New_York", target)
    assert (result["target"]["datetime"], result["hours_ahead"]) == (expected, hours)


@pytest.mark.parametrize(
    ("time", "zone", "message"),
    [
        ("2027-03-14 02:30", "America/New_York", "does not exist"),
        ("2027-11-07 01:30", "America/New_York", "happens twice.*01:30:00-04:00 or .*01:30:00-05:00"),
        ("12:00", "EST", "America/New_York"),
        ("12:00", "Europe/Pariss", "did you mean Europe/Paris"),
        ("12:00", "Europe", "no time zone"),
        ("12:00", "../x", "no time zone"),
        ("25:00", "UTC", "not a time"),
        ("13pm", "UTC", "not a time"),
        ("2027-01-01", "UTC", "not a time"),
        ("0001-01-01 00:00", "Asia/Tokyo", "not a time"),
    ],
)
def test_an_unclear_time_or_zone_is_not_guessed(time, zone, message):
    with pytest.raises(ToolError, match=message):
        convert_time(time, zone, "UTC")
