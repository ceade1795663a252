from skillsyncd.executors.sandbox.confinement import Confinement
from skillsyncd.executors.sandbox.seatbelt import profile


def test_a_folders_name_never_becomes_part_of_the_profile():
    odd = '/Users/me/a")) (allow default) ;'
    text, parameters = profile(Confinement(("/usr",), (odd,), (), (), (), (), 512))
    assert "allow default" not in text
    [name] = [name for name, path in parameters.items() if path == odd]
    assert [line for line in text.splitlines() if "file-write*" in line] == [
        f'(allow file-write* (subpath (param "{name}")))'
    ]


def test_other_programs_details_are_denied_by_name_since_the_default_leaves_them_open():
    text, _ = profile(Confinement((), (), (), (), (), (), 512))
    assert text.index("(deny process-info*") < text.index("process-info* (target same-sandbox)")
