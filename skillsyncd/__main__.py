import sys


def main() -> int:
    # Clients wait for `mcp`, so its usual forms go straight to the bridge, without the argument parser.
    match sys.argv[1:]:
        case ["mcp", *options] if not options or (len(options) == 2 and options[0] == "--toolkit"):
            from skillsyncd.bridge import run_bridge

            return run_bridge(*options[1:])
        case arguments:
            from skillsyncd.cli.commands import run_command

            return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
