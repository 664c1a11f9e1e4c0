"""A plug-in of pytest for systems with few tools: a test is skipped if it starts one that is absent."""

import subprocess

import pytest


class Popen(subprocess.Popen):
    def __init__(self, *arguments, **options):
        try:
            super().__init__(*arguments, **options)
        except FileNotFoundError as error:
            if "/" in str(error.filename):
                raise
            pytest.skip(f"{error.filename} is not installed")


subprocess.Popen = Popen
