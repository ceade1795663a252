"""`skillsyncd serve`: HTTP for as long as the command runs."""

import argparse
import os
import sys
from contextlib import suppress

from skillsyncd.cli.commands import Run
from skillsyncd.cli.terminal import add_json, print_json
from skillsyncd.control.client import Control
from skillsyncd.control.http import ServeHttp, Serving
from skillsyncd.control.protocol import Event
from skillsyncd.records.http import address_of
from skillsyncd.system.launch import DaemonUnreachable


def serve(parser: argparse.ArgumentParser) -> Run:
    parser.add_argument(
        "--http",
        dest="listen",
        type=_address,
        required=True,
        metavar="[HOST:]PORT",
        help="HOST is 127.0.0.1 if left out",
    )
    parser.add_argument("--certificate", type=os.path.abspath, metavar="FILE", help="for TLS, in PEM")
    parser.add_argument("--key", type=os.path.abspath, metavar="FILE", help="the certificate's private key")
    parser.add_argument("--public-url", metavar="URL", help="the https address that clients use")
    parser.add_argument("--proxy", action="store_true", default=None, help="a proxy at that address does TLS")
    add_json(parser)

    def run(options: argparse.Namespace) -> None:
        def announce(event: Event) -> None:
            assert isinstance(event, Serving)
            if options.json:
                print_json(event)
            else:
                print(f"MCP is at {event.url}/mcp, and REST is described at {event.url}/tools.")
                print("Clients need a token: `skillsyncd token create NAME`. Ctrl-C closes the port.")
            sys.stdout.flush()

        settings = {key: value for key, value in vars(options).items() if value is not None and key != "json"}
        with Control.open() as control, suppress(KeyboardInterrupt):
            control.on_event = announce
            try:
                control.ask(ServeHttp(settings))
            except DaemonUnreachable:
                raise DaemonUnreachable("The daemon has stopped, and the port is closed.") from None

    return run


def _address(text: str) -> str:
    try:
        address_of(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text
