import pytest

from napari_wbc.microscope import devices


@pytest.fixture
def told(user):
    """Every message that the dock gives."""
    messages = []
    user.dock.session.failed.connect(lambda sentence: messages.append(sentence))
    return messages


@pytest.fixture
def stand(monkeypatch):
    """Gives the simulated slide on its stage. It stays in place when the camera is reopened."""
    slide = devices.SlideOnStage()
    monkeypatch.setattr(devices, "SlideOnStage", lambda: slide)
    return slide
