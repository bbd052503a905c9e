import pytest

from recsys.ui.access import is_allowed, is_private

DIRECT = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}


@pytest.mark.parametrize("host", ["localhost:8501", "127.0.0.1:8501", "[::1]:8501"])
def test_a_direct_visit_on_loopback_is_private(host):
    assert is_private("127.0.0.1", 8501, {"Host": host, "Origin": f"http://{host}"})


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.7", "crm.example"])
def test_listening_anywhere_else_is_not_private(address):
    assert not is_private(address, 8501, DIRECT)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "crm.example:8501"},
        {"Host": "localhost.example:8501"},
        {"Host": "localhost:8080"},
        {"Host": "localhost"},
        {"Origin": "https://crm.example"},
        {"Origin": "http://localhost:3000"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=192.0.2.7"},
        {"X-Real-IP": "192.0.2.7"},
    ],
)
def test_another_name_or_a_proxy_is_not_private(headers):
    assert not is_private("127.0.0.1", 8501, DIRECT | headers)


@pytest.mark.parametrize(
    ("claims", "allowed"),
    [
        ({"email": "Manager@Example.org"}, True),
        ({"email": "anyone@example.com", "email_verified": True}, True),
        ({"email": "anyone@example.com", "email_verified": False}, False),
        ({"email": "anyone@example.com", "email_verified": "false"}, False),
        ({"email": "other@example.org"}, False),
        ({"email": "anyone@notexample.com"}, False),
        ({"email": "example.com@elsewhere.example"}, False),
        ({"email": "example.com"}, False),
        ({}, False),
    ],
)
def test_only_listed_users_and_domains_are_allowed(claims, allowed):
    assert is_allowed(claims, {"users": ["manager@example.org"], "domains": "@example.com"}) is allowed
