from pathlib import Path

from skillsyncd.skills.kinds.skill_md import read_skill_md
from skillsyncd.skills.sources import Source


def test_the_packages_in_its_scripts_headers_are_its_dependencies():
    files = {
        "SKILL.md": b"---\nname: shop\ndescription: Order things.\n---\nOrder.",
        "scripts/order.py": b'#!/usr/bin/env python\r\n# /// script\r\n# dependencies = ["httpx"]\r\n# ///\r\n',
        "scripts/plain.py": b'# dependencies = ["rich"]\n# ///\n',
    }
    assert read_skill_md(Source("shop", Path("shop"), "SKILL.md", "SKILL.md", files)).dependencies == ("httpx",)
