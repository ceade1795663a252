set -eu
if [ ! -f "$SKILL_DATA/journal.txt" ]; then
    echo "The journal is empty."
    exit
fi
tail -n "$(jq '.count // 10')" "$SKILL_DATA/journal.txt"
