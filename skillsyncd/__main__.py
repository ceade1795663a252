import sys


def main() -> int:
    # Clients wait for `mcp`, so its plain form goes straight to the bridge, without the argument parser.
    match sys.argv[1:]:
        case ["mcp"]:
            from skillsyncd.bridge import run_bridge

            return run_bridge()
        case arguments:
            from skillsyncd.cli.commands import run_command

            return run_command(arguments)


if __name__ == "__main__":
    sys.exit(main())
