# Builds agent.c whenever it has changed, and runs it. This folder may be read-only, so the program is kept elsewhere.
set -e
name="c-agent-$(cksum <agent.c)"
folder="${XDG_CACHE_HOME:-$HOME/.cache}/snakeoff"
if ! [ -x "$folder/$name" ] && ! { mkdir -p "$folder" 2>/dev/null && [ -w "$folder" ]; }; then
    folder="${TMPDIR:-/tmp}/snakeoff-$(id -u)"
    mkdir -p -m 700 "$folder"
    [ -O "$folder" ] || { echo "$folder is another user's" >&2; exit 1; }
fi
if ! [ -x "$folder/$name" ]; then
    ${CC:-cc} -O2 -o "$folder/$name.$$" agent.c >&2
    mv "$folder/$name.$$" "$folder/$name" # in one step, since other games may be starting
fi
exec "$folder/$name"
