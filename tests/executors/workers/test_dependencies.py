import tarfile
import zipfile

from tests.support.waiting import until


def wheel(folder, name, version, files):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in {
            **files,
            **{f"{name}-{version}.dist-info/{key}": each for key, each in about.items()},
        }.items():
            archive.writestr(member, text)
    return path


def needing(requirement, module, tool):
    header = f'# /// script\n# dependencies = ["{requirement}"]\n# ///\n'
    function = f"@tool(read_only=True)\ndef {tool}():\n    return {module}.WHO"
    return f"{header}import {module}\nfrom skillsyncd import tool\n{function}"


def local(installation, folder):
    installation.env.update(UV_OFFLINE="1", UV_FIND_LINKS=str(folder), UV_CACHE_DIR=str(folder / "cache"))
    return installation.client()


def test_each_skill_gets_its_own_dependencies_even_where_the_template_has_another_version(installation, tmp_path):
    for version in ("1", "2"):
        wheel(tmp_path, "local_only", version, {"local_only.py": f"WHO = 'version {version}'"})
    wheel(tmp_path, "docstring_parser", "0.0.1", {"docstring_parser.py": "WHO = 'its own'"})
    installation.skill("one", needing("local_only==1", "local_only", "one"))
    installation.skill("two", needing("local_only==2", "local_only", "two"))
    installation.skill("clash", needing("docstring_parser==0.0.1", "docstring_parser", "clash"))
    installation.skill("none", "import local_only")
    client = local(installation, tmp_path)
    until(lambda: {"one", "two", "clash"} <= client.tools().keys())
    assert [client.call(each).text for each in ("one", "two", "clash")] == ["version 1", "version 2", "its own"]
    assert "Add its package to `dependencies`" in installation.listed("none")["error"]


def test_no_code_of_a_dependency_runs_outside_the_sandbox(installation, tmp_path):
    code = f"import os; open({str(tmp_path / 'escaped')!r}, 'w')"
    wheel(tmp_path, "hooked", "1", {"hooked.pth": code, "sitecustomize.py": code, "hooked.py": "WHO = 'loaded'"})
    (tmp_path / "setup.py").write_text(code)
    with tarfile.open(tmp_path / "unbuilt-1.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "setup.py", "unbuilt-1/setup.py")
    installation.skill("hooked", needing("hooked", "hooked", "hooked_tool"))
    installation.skill("unbuilt", needing("unbuilt", "unbuilt", "unbuilt_tool"))
    client = local(installation, tmp_path)
    until(lambda: client.call("hooked_tool").text == "loaded")
    assert "could not be installed" in until(lambda: installation.listed("unbuilt")["error"])
    assert not (tmp_path / "escaped").exists()
