#!/bin/sh
# Runs a command with a Secret Service, on a machine that has no desktop.
# Usage: with-keyring.sh PASSWORD_FILE COMMAND...
set -eu
password_file=$1
shift
XDG_RUNTIME_DIR=$(mktemp -d)
DBUS_SESSION_BUS_ADDRESS="unix:path=$XDG_RUNTIME_DIR/bus"
export XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
dbus-daemon --session --address="$DBUS_SESSION_BUS_ADDRESS" --fork --print-pid >"$XDG_RUNTIME_DIR/bus.pid"
tr -d '\n' <"$password_file" | gnome-keyring-daemon --unlock --components=secrets >/dev/null
exec "$@"
