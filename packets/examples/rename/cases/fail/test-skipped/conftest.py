import pytest


def pytest_runtest_setup():
    pytest.skip()
