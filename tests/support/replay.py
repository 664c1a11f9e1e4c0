"""Records events with chosen bytes, and writes the manifest that explains them."""

import struct
from pathlib import Path
from xml.sax.saxutils import quoteattr

from harness import program, record

GUID = "12345678-0001-0002-0304-05060708090a"


def script(*events):
    """What the program reads. Each event is (id, payload) or (id, payload, level)."""
    return b"".join(
        struct.pack("<3H", number, *(level or [4]), len(payload)) + payload
        for number, payload, *level in events
    )


def record_events(*events, output="trace.pikes"):
    options = ["--on-full", "wait"]
    record(
        program("replay.c"), options=options, output=output, input=script(*events), encoding=None
    )


def data(name, in_type, out_type=None, **attributes):
    attributes.update(name=name, inType=f"win:{in_type}", outType=out_type)
    pairs = (f"{key}={quoteattr(str(value))}" for key, value in attributes.items() if value)
    return f"<data {' '.join(pairs)}/>"


def manifest(*templates, messages=(), path="replay.man"):
    """The events E1, E2... have the templates in turn. Returns the option that names the file."""
    events = strings = tids = ""
    for number, template in enumerate(templates, 1):
        tids += f'<template tid="t{number}">{template}</template>'
        events += f'<event value="{number}" symbol="E{number}" template="t{number}" keywords="Net"'
        events += f' message="$(string.m{number})"/>' if number <= len(messages) else "/>"
    for number, message in enumerate(messages, 1):
        strings += f'<string id="m{number}" value={quoteattr(message)}/>'
    Path(path).write_text(
        f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events"
    xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events"
    xmlns:xs="http://www.w3.org/2001/XMLSchema">
<instrumentation><events><provider name="Replay" guid="{{{GUID}}}" symbol="REPLAY"
    resourceFileName="replay" messageFileName="replay">
<keywords><keyword name="Net" mask="0x10"/></keywords>
<maps>
  <valueMap name="Verb">
    <map value="1" message="$(string.get)"/><map value="2" message="$(string.put)"/>
  </valueMap>
  <bitMap name="Verbs">
    <map value="0x1" message="$(string.get)"/><map value="0x2" message="$(string.put)"/>
  </bitMap>
</maps>
<templates>{tids}</templates><events>{events}</events></provider></events></instrumentation>
<localization><resources culture="en-US"><stringTable>{strings}
<string id="get" value="GET"/><string id="put" value="PUT"/>
</stringTable></resources></localization></instrumentationManifest>""",
        encoding="utf-8",
    )
    return f"--manifest={path}"
