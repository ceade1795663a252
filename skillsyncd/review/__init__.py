"""The static review behind `skillsyncd check`. `skill.review` is the door; each other file is one kind of finding."""
