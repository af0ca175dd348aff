import json
import re
import subprocess
import sys

LOGGING = """
import logging, sys
from monitor.cli.logs import LogFormat, LogLevel, configure_logs

configure_logs(LogFormat(sys.argv[1]), LogLevel.debug)
logging.getLogger("kafka").debug("a raw event")
logging.getLogger("monitor.daemon").debug("model %s", "two\\nlines\\x1b[2J")
try:
    1 / 0
except ZeroDivisionError:
    logging.getLogger("monitor.daemon").exception("failed")
"""


def logged(format):
    done = subprocess.run([sys.executable, "-c", LOGGING, format], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    return done.stderr.splitlines()


def test_text_keeps_a_message_to_its_line_and_libraries_quiet():
    first, *rest = logged("text")
    assert re.fullmatch(r"[\d-]{10}T[\d:.]{12}Z DEBUG   model two\\nlines\\x1b\[2J", first)
    assert rest[-1] == "ZeroDivisionError: division by zero"


def test_json_is_one_object_a_line():
    first, failure = map(json.loads, logged("json"))
    assert (first["level"], first["message"]) == ("debug", "model two\nlines\x1b[2J")
    assert "ZeroDivisionError" in failure["traceback"]
