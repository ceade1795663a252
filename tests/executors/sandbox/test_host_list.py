import ipaddress
import socket

import pytest

from skillsyncd.executors.sandbox.host_list import HostList, is_public
from skillsyncd.executors.sandbox.requests import Connect


@pytest.fixture
def looked_up(monkeypatch):
    """Stands in for the resolver: every name leads to loopback."""
    names = []

    def getaddrinfo(host, *_, **__):
        names.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


@pytest.mark.parametrize(
    ("grant", "name", "reached"),
    [
        ("printer.local", "printer.local", True),
        ("Printer.Local.", "printer.local", True),
        ("*.example.test", "api.example.test", True),
        ("bücher.test", "xn--bcher-kva.test", True),
        ("*", "rebound.example.test", False),
        ("*", "localhost", False),
        ("*.example.test", "notexample.test", False),
        ("example.test", "api.example.test", False),
    ],
)
def test_a_private_address_is_reached_only_through_a_named_host(looked_up, grant, name, reached):
    refused = []
    hosts = HostList((grant,), refused.append)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as sock:
        assert hosts.resolve(name).addresses == (("127.0.0.1",) if reached else ())
        assert (hosts.connect(sock.fileno(), Connect(*server.getsockname())).errno == 0) == reached
    assert refused == ([] if reached else [name, "127.0.0.1"])


@pytest.mark.parametrize("name", ["data.other.test", "other.test\0.example.test", "a b.example.test"])
def test_a_name_outside_the_grant_is_never_looked_up(looked_up, name):
    assert HostList(("*.example.test",), lambda host: None).resolve(name).refused
    assert looked_up == []


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.1.2.3", "100.64.0.1", "169.254.1.1", "192.168.1.1", "224.0.0.251"),
        *("::", "::1", "fe80::1", "fd00::1", "ff02::fb", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(ipaddress.ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "64:ff9b::93.184.215.14"])
def test_addresses_that_are_public(address):
    assert is_public(ipaddress.ip_address(address))
