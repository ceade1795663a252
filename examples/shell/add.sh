set -eu
# The arguments are JSON on stdin. SKILL_DATA is the skill's private folder.
text=$(jq -r .text)
printf '%s %s\n' "$(date +%F)" "$text" >>"$SKILL_DATA/journal.txt"
echo Added.
