from pathlib import Path


def test_the_service_names_this_installation_until_it_is_uninstalled(installation):
    path = Path(installation.json("service", "install")["path"])
    assert path.is_relative_to(installation.user_home) and str(installation.home) in path.read_text()
    assert installation.cli("service", "uninstall").returncode == 0
    assert not path.exists()
