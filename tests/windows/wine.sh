#!/bin/sh
# `wine.sh BUILD LIBRARIES COMMAND...` runs a command that uses Wine, with the DLLs of BUILD and
# LIBRARIES on Windows' PATH, and leaves no Wine process behind.
set -eu

build=$(cd "$1" && pwd)
libraries=$2
shift 2

# Made once, beside the libraries. The lock gives it to one run at a time.
WINEPREFIX=$(dirname "$libraries")/wine
exec 9>"$WINEPREFIX.lock"
flock 9

export WINEPREFIX WINEDEBUG="${WINEDEBUG:--all}" WINEPATH="Z:$build;Z:$libraries/bin"
# No offer to install .NET or a browser, no desktop menus, and no debugger waiting after a crash.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
export LC_ALL=C.UTF-8 GPUD_TEST_RUNNER=wine GPUD_TEST_DEVICES=cpu
unset DISPLAY WAYLAND_DISPLAY GPUD_SOCKET

# Debian's Wine has no preloader, so one start in some thousands finds its heap, placed at random,
# on an address that Windows fixes. Containers may forbid turning that off.
unrandomised=$(setarch -R echo setarch -R 2>/dev/null) || true

end_wine() {
    wineserver -k 2>/dev/null || true
    wineserver -w
}
trap end_wine EXIT
trap 'exit 130' HUP INT TERM

end_wine # whatever a killed run left in this prefix
[ -f "$WINEPREFIX/complete" ] || rm -rf "$WINEPREFIX"
mkdir -p "$WINEPREFIX"
# Wine's own processes start here, so that they hold neither the lock nor a test's output.
if ! { wineserver -p && $unrandomised wine wineboot; } </dev/null >"$WINEPREFIX.log" 2>&1 9>&-; then
    cat "$WINEPREFIX.log" >&2
    exit 1
fi
touch "$WINEPREFIX/complete"
$unrandomised "$@" 9>&-
